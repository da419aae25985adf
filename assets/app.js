// Two things that Streamlit does not do. This runs once in each tab.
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
}
