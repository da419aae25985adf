// Three things that Streamlit does not do. This runs once in each tab.
if (!window.gibStudio) {
  window.gibStudio = true;

  // One action of the user's is one step of the browser's history. Streamlit adds a step for every change
  // of the address, even those that only complete it, so Back would land on views that nobody saw.
  let acted = false;
  for (const type of ["pointerdown", "click", "keydown"]) addEventListener(type, () => (acted = true), true);
  const push = history.pushState.bind(history);
  history.pushState = (...entry) => {
    if (acted) push(...entry);
    else history.replaceState(...entry);
    acted = false;
  };

  // Streamlit makes a chart anew when its figure changes. It gets the zoom of the last with its `uirevision`.
  const zooms = new Map();
  const known = new WeakSet();
  new MutationObserver(() => {
    for (const plot of document.getElementsByClassName("js-plotly-plot")) {
      const revision = plot.layout?.uirevision;
      if (!revision || !plot.on || known.has(plot)) continue;
      known.add(plot);
      if (zooms.has(revision)) Plotly.relayout(plot, zooms.get(revision));
      plot.on("plotly_relayout", () => {
        const { xaxis, yaxis } = plot.layout;
        if (xaxis.autorange && yaxis.autorange) zooms.delete(revision);
        else zooms.set(revision, { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] });
      });
    }
  }).observe(document.body, { childList: true, subtree: true });

  // A table is sorted in the browser alone, and forgets its order when its page is left. So when a table with
  // the same headings comes back to that page, we click its heading again, through the grid's React props.
  const orders = new Map(); // the sorted heading with its arrow, such as "↓ AUC"
  const lastSeen = new WeakMap();
  const ARROW = /^[↑↓] /;

  // React keeps two versions of a component, and either may be the current one.
  const gridsOf = (canvas) => {
    let grids = [];
    const own = Object.keys(canvas).find((key) => key.startsWith("__reactFiber"));
    for (let fiber = canvas[own]; fiber; fiber = fiber.return) {
      if (fiber.memoizedProps?.onHeaderClicked) grids = [fiber.memoizedProps, fiber.alternate?.memoizedProps];
    }
    return grids.filter(Boolean);
  };
  const nameOf = (canvas) => {
    const titles = gridsOf(canvas)[0]?.columns.map((column) => column.title.replace(ARROW, ""));
    return JSON.stringify([location.pathname, titles]);
  };
  const clickHeading = async (canvas, title) => {
    for (let frame = 0; frame < 100; frame++) {
      for (const grid of gridsOf(canvas)) {
        const index = grid.columns.findIndex((column) => column.title === title);
        if (index >= 0) return grid.onHeaderClicked(index);
      }
      await new Promise(requestAnimationFrame);
    }
  };
  const sortAgain = async (canvas, heading) => {
    const title = heading.replace(ARROW, "");
    await clickHeading(canvas, title);
    if (heading.startsWith("↓")) await clickHeading(canvas, `↑ ${title}`);
  };

  new MutationObserver(() => {
    for (const canvas of document.querySelectorAll("canvas[data-testid=data-grid-canvas]")) {
      const headings = [...canvas.querySelectorAll("th")].map((cell) => cell.textContent); // those in view
      const [sorted, before] = [headings.find((heading) => ARROW.test(heading)), lastSeen.get(canvas)];
      if (before === undefined) {
        lastSeen.set(canvas, "");
        if (orders.has(nameOf(canvas))) sortAgain(canvas, orders.get(nameOf(canvas)));
      } else if (sorted && sorted !== before) {
        lastSeen.set(canvas, sorted);
        orders.set(nameOf(canvas), sorted);
      } else if (before && headings.includes(before.replace(ARROW, ""))) {
        lastSeen.set(canvas, "");
        orders.delete(nameOf(canvas));
      }
    }
  }).observe(document.body, { childList: true, characterData: true, subtree: true });
}
