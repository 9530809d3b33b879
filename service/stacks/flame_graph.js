// Zooming and searching for the flame graphs of write_svg.c. Names only ever pass through textContent.
"use strict";
const HINT = "Click a frame to zoom, and press Esc to zoom out.";
const LETTER_WIDTH = 6.7; // pixels
const FEWEST_LETTERS = 3;
const SLACK = 1e-4; // percent; positions are rounded

const page = document.documentElement;
const area = document.getElementById("frames");
const details = document.getElementById("details");
const frames = Array.from(area.children, (element) => {
  const [name, figures] = element.firstChild.textContent.split("\n");
  const [left, width, y] = ["x", "width", "y"].map((key) => parseFloat(element.getAttribute(key)));
  return { element, name, figures, left, width, y };
});
const byElement = new Map(frames.map((frame) => [frame.element, frame]));
const holds = (outer, inner) =>
  outer.left <= inner.left + SLACK && inner.left + inner.width <= outer.left + outer.width + SLACK;
let focus = frames[0];
let idleText = HINT;

function fit(name, pixels) {
  const letters = Math.floor(pixels / LETTER_WIDTH) - 1;
  if (letters < FEWEST_LETTERS) return "";
  return name.length <= letters ? name : `${name.slice(0, letters - 1)}…`;
}

function zoom(target) {
  focus = target;
  const pixelsPerPercent = area.width.baseVal.value / focus.width;
  for (const frame of frames) {
    const isCaller = frame.y < focus.y && holds(frame, focus);
    const isShown = isCaller || (frame.y >= focus.y && holds(focus, frame));
    frame.element.style.display = isShown ? "" : "none";
    if (!isShown) continue;
    frame.element.classList.toggle("caller", isCaller);
    frame.element.setAttribute("x", `${isCaller ? 0 : (100 * (frame.left - focus.left)) / focus.width}%`);
    frame.element.setAttribute("width", `${isCaller ? 100 : (100 * frame.width) / focus.width}%`);
    frame.element.lastChild.textContent = fit(frame.name, Math.min(frame.width, focus.width) * pixelsPerPercent);
  }
}

// Frames come before their callees, so a match that starts before `end` lies within one already counted.
function search(text) {
  let share = 0;
  let end = 0;
  for (const frame of frames) {
    const isFound = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
    frame.element.classList.toggle("found", isFound);
    if (isFound && frame.left >= end - SLACK) {
      share += frame.width;
      end = frame.left + frame.width;
    }
  }
  details.textContent = idleText = text === "" ? HINT : `Matches cover ${share.toFixed(2)}% of the whole graph.`;
}

function addSearchBox() {
  const holder = document.createElementNS(page.namespaceURI, "foreignObject");
  const box = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
  for (const [key, value] of Object.entries({ x: "84%", y: 38, width: "15%", height: 28 }))
    holder.setAttribute(key, value);
  Object.assign(box, { type: "search", placeholder: "Search", ariaLabel: "Search for a function" });
  box.style.cssText = "width: 100%; box-sizing: border-box";
  box.addEventListener("input", () => search(box.value));
  holder.append(box);
  page.append(holder);
}

const frameOf = (event) => byElement.get(event.target.closest("svg"));
area.addEventListener("click", (event) => zoom(frameOf(event)));
page.addEventListener("mouseover", (event) => {
  const frame = frameOf(event);
  details.textContent = frame ? `${frame.figures} · ${frame.name}` : idleText;
});
window.addEventListener("keydown", (event) => event.key === "Escape" && zoom(frames[0]));
window.addEventListener("resize", () => zoom(focus));

page.setAttribute("width", "100%");
details.textContent = HINT;
addSearchBox();
zoom(focus);
