// Every chart is drawn soon after loading, a folded one too: a printer does not wait for it.
(() => {
  const options = { actions: false, renderer: "svg", ast: true, defaultStyle: false, tooltip: false };
  const FOLDED_WIDTH = 400, LINE_HEIGHT = 14;
  const charts = [...document.querySelectorAll(".chart")];
  const ruler = document.createElement("canvas").getContext("2d");

  function lines(text, width) {
    const broken = [""];
    for (const word of text.match(/\s*\S{1,24}/gu) ?? []) {
      const longer = broken.at(-1) + word;
      if (ruler.measureText(longer).width <= width || !broken.at(-1)) broken[broken.length - 1] = longer;
      else broken.push(word.trimStart());
    }
    return broken;
  }

  // Vega can only cut a label that is too long. Rows that have a place in pixels make room instead.
  function wrapLabels(spec, width) {
    ruler.font = `12px ${spec.config.font}`;
    let added = 0;
    for (const row of spec.datasets.rows.filter((row) => "y" in row)) {
      const broken = lines(row.label, width - 32);
      added += LINE_HEIGHT * (broken.length - 1);
      Object.assign(row, { label: broken.join("\n"), y: row.y + added });
    }
    spec.height += added;
  }

  async function drawNow(element) {
    const isShown = element.checkVisibility?.() ?? true;
    const width = Math.floor(isShown && element.clientWidth) || Number(element.dataset.drawn) || FOLDED_WIDTH;
    if (width === Number(element.dataset.drawn)) return;
    const spec = JSON.parse(element.nextElementSibling.textContent);
    wrapLabels(spec, width);
    const canvas = document.createElement("div");
    const drawing = await vegaEmbed(canvas, { ...spec, width }, options);
    element.replaceChildren(canvas.querySelector("svg"));
    drawing.finalize();
    element.dataset.drawn = width;
  }

  function draw(element) {
    element.queue = (element.queue ?? Promise.resolve()).then(() => drawNow(element)).catch(console.error);
    return element.queue;
  }

  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) if (target.dataset.drawn) setTimeout(draw, 0, target);
  });
  (async () => {
    const isFolded = (chart) => Boolean(chart.closest("details:not([open])"));
    for (const chart of charts.toSorted((a, b) => isFolded(a) - isFolded(b))) {
      await new Promise((resolve) => setTimeout(resolve));
      await draw(chart);
      observer.observe(chart);
    }
  })();
  addEventListener("beforeprint", () => charts.filter((chart) => !chart.dataset.drawn).forEach(draw));
})();
