// Shows the SVG that the server drew. Files are made from its text, and so are the same in any theme.
const PNG_SCALE = 3;

function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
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

export default function ({ data, parentElement, setTriggerValue }) {
  const picture = new DOMParser().parseFromString(data.svg, "image/svg+xml").documentElement;
  picture.querySelector("title").remove(); // it would be the tooltip of the whole picture
  for (const node of picture.querySelectorAll(".node")) {
    const number = Number(node.dataset.node);
    node.setAttribute("role", "button");
    node.tabIndex = 0;
    node.classList.toggle("chosen", number === data.chosen);
    node.onclick = () => setTriggerValue("node", number);
    node.onkeydown = (event) => event.key === "Enter" && node.onclick();
  }

  const files = {
    SVG: () => new Blob([data.svg], { type: "image/svg+xml" }),
    PNG: () => png(data.svg),
    GraphML: () => new Blob([data.graphml], { type: "application/xml" }),
  };
  const bar = document.createElement("nav");
  for (const [format, made] of Object.entries(files)) {
    const onclick = async () => save(await made(), `${data.file}.${format.toLowerCase()}`);
    bar.append(Object.assign(document.createElement("button"), { textContent: `Save ${format}`, onclick }));
  }

  const frame = document.createElement("figure");
  frame.append(picture, bar);
  parentElement.querySelector("figure")?.remove();
  parentElement.append(frame);
}
