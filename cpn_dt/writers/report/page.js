for (const frame of document.querySelectorAll(".diagram")) {
  const svg = frame.querySelector("svg"), box = svg.viewBox.baseVal;
  const whole = { x: box.x, y: box.y, width: box.width, height: box.height };
  const at = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const zoom = (factor, around = { x: box.x + box.width / 2, y: box.y + box.height / 2 }) => {
    if (!factor) return Object.assign(box, whole);
    box.x = around.x - (around.x - box.x) / factor;
    box.y = around.y - (around.y - box.y) / factor;
    box.width /= factor;
    box.height /= factor;
  };
  for (const button of frame.querySelectorAll("button")) button.onclick = () => zoom(Number(button.dataset.zoom));
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, at(event));
  }, { passive: false });
  let held = null;
  svg.onpointerdown = (event) => { held = at(event); };
  svg.onpointerup = svg.onpointerleave = () => { held = null; };
  svg.onpointermove = (event) => {
    if (!held) return;
    const now = at(event);
    box.x += held.x - now.x;
    box.y += held.y - now.y;
  };
}

// Only a page of rows is ever in the document, which keeps thousands of rules quick.
for (const section of document.querySelectorAll(".rules")) {
  const PAGE = 50, find = (selector) => section.querySelector(selector);
  const rules = JSON.parse(find("script").textContent);
  const texts = rules.map((rule) => rule.join(" ").toLowerCase());
  let limit = PAGE;
  const show = () => {
    const words = find("input").value.toLowerCase().split(/\s+/);
    const found = rules.filter((_, k) => words.every((word) => texts[k].includes(word)));
    find("tbody").replaceChildren(...found.slice(0, limit).map((rule) => {
      const row = document.createElement("tr");
      for (const text of rule) row.insertCell().textContent = text;
      return row;
    }));
    find(".count").textContent = `${found.length.toLocaleString("en")} of ${rules.length.toLocaleString("en")}`;
    find(".more").hidden = found.length <= limit;
  };
  find("input").oninput = () => { limit = PAGE; show(); };
  find(".more").onclick = () => { limit *= 4; show(); };
  show();
}
