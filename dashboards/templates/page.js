// Unfolds what is linked to or printed, and filters the pairs. A page can be read without it.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  // Opens some folds, and gives a function that closes those again that were closed.
  function unfold(folds) {
    const closed = folds.filter((fold) => !fold.open);
    closed.forEach((fold) => (fold.open = true));
    return () => closed.forEach((fold) => (fold.open = false));
  }

  let afterPrinting = () => {};
  addEventListener("beforeprint", () => (afterPrinting = unfold(all("details"))));
  addEventListener("afterprint", () => afterPrinting());

  const form = document.querySelector(".filter");
  let afterFiltering = () => {};

  function filter() {
    const { words, about, kind } = form.elements;
    const wanted = words.value.trim().toLowerCase();
    const isOn = Boolean(wanted || about.value || kind.value);
    const pairs = all("#pairs .pair");
    for (const pair of pairs) {
      const selection = pair.closest(".selection");
      const text = all("h4, .group, .text", pair).map((part) => part.textContent).join("\n");
      pair.hidden = !(text.toLowerCase().includes(wanted)
        && ["", selection.id].includes(about.value) && ["", pair.dataset.kind].includes(kind.value));
    }
    const folds = all("#pairs details");
    folds.forEach((fold) => (fold.hidden = !fold.querySelector(".pair:not([hidden])")));
    afterFiltering();
    afterFiltering = unfold(isOn ? folds : []);
    form.closest("section").classList.toggle("filtered", isOn);
    const shown = pairs.filter((pair) => !pair.hidden).length;
    form.querySelector("output").textContent = isOn
      ? `${shown} of the ${pairs.length} in this page match. evenhand show --search looks through all of them.`
      : "";
  }

  if (form) {
    form.hidden = false;
    form.addEventListener("input", filter);
    form.addEventListener("submit", (event) => event.preventDefault());
  }

  function reveal(hash) {
    const target = document.getElementById(hash.slice(1));
    if (!target) return;
    if (form && target.closest(".filtered")) { form.reset(); filter(); }
    for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target.querySelector(":scope > summary")?.focus({ preventScroll: true });
    target.scrollIntoView();
  }

  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.getAttribute("href") === location.hash) setTimeout(reveal, 0, location.hash);
  });
  reveal(location.hash);

  const first = document.querySelector("a.button");
  if (first) {
    first.insertAdjacentHTML("beforeend", ' <kbd aria-hidden="true">P</kbd>');
    first.setAttribute("aria-keyshortcuts", "P");
    addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
      const isTyped = target.matches?.("input, select") || ctrlKey || metaKey || altKey;
      if (key?.toLowerCase() === "p" && !isTyped) first.click();
    });
  }
})();
