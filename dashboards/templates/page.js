// Each chart is drawn once it has a width, which a folded one lacks, and again when that changes.
const options = { actions: false, renderer: "svg", ast: true, defaultStyle: false };

async function draw(element) {
  const width = Math.floor(element.clientWidth);
  if (!width || width === element.drawnWidth) return;
  element.drawnWidth = width;
  const spec = JSON.parse(element.nextElementSibling.textContent);
  element.style.minHeight = `${element.clientHeight}px`;
  element.drawing?.finalize();
  element.drawing = await vegaEmbed(element, { ...spec, width }, options);
  element.style.minHeight = "";
  element.dataset.drawn = width;
}

const observer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.queue = (target.queue ?? Promise.resolve()).then(() => draw(target)).catch(console.error);
  }
});
document.querySelectorAll(".chart").forEach((element) => observer.observe(element));
