// Shows the SVG that the server drew. Files are made from its text, and so are the same in any theme or zoom.
const PNG_SCALE = 3;
const MOST_ZOOM = 12;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function save(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function png(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function saveButtons(data) {
  const files = {
    SVG: () => new Blob([data.svg], { type: "image/svg+xml" }),
    PNG: () => png(data.svg),
    GraphML: () => new Blob([data.graphml], { type: "application/xml" }),
  };
  return Object.entries(files).map(([format, make]) => {
    const onclick = async () => save(await make(), `${data.file}.${format.toLowerCase()}`);
    return element("button", { textContent: `Save ${format}`, onclick });
  });
}

function cropHeading(picture, plot) {
  const top = plot.y.baseVal.value;
  const { width, height } = picture.viewBox.baseVal;
  picture.querySelector(".heading").remove();
  picture.setAttribute("viewBox", `0 ${top} ${width} ${height - top}`);
  picture.setAttribute("height", height - top);
}

// The browser's own tooltips come late, so each <title> is shown in this element instead.
function tooltip(picture) {
  const tip = element("div", { role: "tooltip", hidden: true });
  for (const title of picture.querySelectorAll("title")) {
    title.parentNode.setAttribute("aria-label", title.textContent);
    title.remove();
  }
  picture.onpointermove = (event) => {
    const mark = event.target.closest(".node, .edge");
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    const frame = tip.parentNode.getBoundingClientRect();
    tip.style.left = `${clamp(event.clientX - frame.left + 14, 0, frame.width - tip.offsetWidth)}px`;
    tip.style.top = `${event.clientY - frame.top + 18}px`;
  };
  picture.onpointerleave = () => (tip.hidden = true);
  return tip;
}

// Zoom by buttons, a pinch or Ctrl and the wheel; drag to move. The wheel alone still scrolls the page.
function zoomButtons(picture, plot, view) {
  const [width, height] = [plot.width.baseVal.value, plot.height.baseVal.value];
  function show() {
    view.x = clamp(view.x, 0, width - width / view.zoom);
    view.y = clamp(view.y, 0, height - height / view.zoom);
    plot.setAttribute("viewBox", `${view.x} ${view.y} ${width / view.zoom} ${height / view.zoom}`);
    picture.classList.toggle("zoomed", view.zoom > 1);
  }
  function zoom(factor, x = view.x + width / view.zoom / 2, y = view.y + height / view.zoom / 2) {
    const ratio = clamp(view.zoom * factor, 1, MOST_ZOOM) / view.zoom;
    Object.assign(view, { zoom: view.zoom * ratio, x: x - (x - view.x) / ratio, y: y - (y - view.y) / ratio });
    show();
  }
  const toScreen = () => plot.firstElementChild.getScreenCTM();
  picture.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen().inverse());
    zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), x, y);
  };
  picture.onpointerdown = () => (view.dragged = 0);
  picture.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || view.zoom === 1) return;
    view.dragged += Math.hypot(event.movementX, event.movementY);
    view.x -= event.movementX / toScreen().a;
    view.y -= event.movementY / toScreen().a;
    show();
  });
  show();
  return [
    element("button", { textContent: "+", ariaLabel: "Zoom in", onclick: () => zoom(1.5) }),
    element("button", { textContent: "−", ariaLabel: "Zoom out", onclick: () => zoom(1 / 1.5) }),
  ];
}

// The figure's side of its link to a Plotly chart that has a point for each edge.
function linkToChart(picture, data) {
  const idOf = (edge) => `${edge.dataset.source}>${edge.dataset.target}`;
  const selected = new Set(data.selected);
  for (const edge of picture.querySelectorAll(".edges .edge")) {
    edge.classList.toggle("faded", selected.size > 0 && !selected.has(idOf(edge)));
  }
  picture.onpointerover = (event) => {
    const chart = document.querySelector(`.st-key-${data.chart} .js-plotly-plot`);
    if (!chart?.data) return;
    const edge = event.target.closest(".edge");
    const points = chart.data
      .map((trace, curveNumber) => ({ curveNumber, pointNumber: trace.customdata.indexOf(edge && idOf(edge)) }))
      .filter((point) => point.pointNumber >= 0);
    if (points.length) Plotly.Fx.hover(chart, points);
    else Plotly.Fx.unhover(chart);
  };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const picture = new DOMParser().parseFromString(data.svg, "image/svg+xml").documentElement;
  const plot = picture.querySelector(".plot");
  if (!data.heading) cropHeading(picture, plot);
  picture.classList.toggle("opens-edges", data.opensEdges);
  const tip = tooltip(picture);

  // A thin edge is hard to hit, so a wide unseen copy of each lies beneath them all.
  const edges = plot.querySelector(".edges");
  const copies = edges.cloneNode(true);
  copies.setAttribute("class", "hit-areas");
  copies.ariaHidden = true;
  edges.before(copies);
  if (data.chart) linkToChart(picture, data);

  const last = parentElement.querySelector("figure");
  const view = last?.view.svg === data.svg ? last.view : { svg: data.svg, zoom: 1, x: 0, y: 0, dragged: 0 };
  picture.onclick = (event) => {
    if (event.detail > 1 || view.dragged > 4) return; // a double click is one move, and a drag is none
    const { node, source, target } = event.target.closest(".node, .edge")?.dataset ?? {};
    if (node) setTriggerValue("node", Number(node));
    else if (source && data.opensEdges) setTriggerValue("edge", [Number(source), Number(target)]);
  };
  for (const node of plot.querySelectorAll(".node")) {
    const number = Number(node.dataset.node);
    node.setAttribute("role", "button");
    node.tabIndex = 0;
    node.classList.toggle("chosen", number === data.chosen);
    node.onkeydown = (event) => event.key === "Enter" && setTriggerValue("node", number);
  }

  const bar = element("nav");
  bar.append(...saveButtons(data), element("span"), ...zoomButtons(picture, plot, view));
  const frame = element("figure", { view });
  frame.style.maxWidth = `${picture.getAttribute("width")}px`;
  frame.append(picture, bar, tip);
  last?.remove();
  parentElement.append(frame);
}
