"use strict";
const byId = (id) => document.getElementById(id);
const replay = JSON.parse(byId("replay").textContent);
const steps = replay.steps;
const scrubber = byId("scrubber");
const SIGNS = { PASS: "✓", FAIL: "✗", OTHER: "!", "": "·" };
const LINES = { "+": "added", "-": "removed", "@": "quiet" };
let player = null;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

const tone = (verdict) => (!verdict ? "" : verdict in SIGNS ? verdict : "OTHER");

function addText(parent, heading, text, isPatch) {
  add(parent, "h3", heading);
  if (!text) return;
  const box = add(parent, "pre");
  for (const line of text.split("\n")) add(box, "div", line, (isPatch && LINES[line[0]]) || "");
}

function describe(file) {
  const title = file.former_path ? `${file.former_path} -> ${file.path}` : file.path;
  return `${title} (${file.status}, +${file.added} −${file.removed})`;
}

function showDetail(step) {
  const detail = byId("detail");
  detail.replaceChildren();
  add(detail, "h2", step.title);
  const cost = step.cost_usd && `$${step.cost_usd.toFixed(4)}${replay.cost_estimated ? " (estimate)" : ""}`;
  const facts = [step.id, step.kind, new Date(step.time * 1000).toLocaleString(), step.state !== "done" && step.state, cost];
  add(detail, "p", facts.filter(Boolean).join(" · "), "quiet");
  if (step.save_point) {
    const words = [`${step.save_point}: ${step.verdict || "not checked"}`, step.mark];
    add(detail, "p", words.filter(Boolean).join(" · "), tone(step.verdict));
  }
  if (step.failing_tests.length) addText(detail, "Failing tests", step.failing_tests.join("\n"));
  if (step.weakened_tests.length) addText(detail, "But the tests changed", step.weakened_tests.join("\n"));
  if (step.turn_files.length) addText(detail, "This turn changed", step.turn_files.map(describe).join("\n"));
  for (const file of step.files) addText(detail, describe(file), file.patch, true);
  if (step.input) addText(detail, "Input", step.input);
  if (step.output) addText(detail, "Output", step.output);
  detail.scrollTop = 0;
}

function show(wanted) {
  const position = Math.max(0, Math.min(steps.length - 1, wanted));
  scrubber.value = position;
  byId("position").textContent = `Step ${position + 1} of ${steps.length}`;
  for (const element of document.querySelectorAll(".chosen")) element.classList.remove("chosen");
  for (const list of ["strip", "steps"]) byId(list).children[position].classList.add("chosen");
  byId("steps").children[position].scrollIntoView({ block: "nearest" });
  showDetail(steps[position]);
}

function togglePlay() {
  if (!player && scrubber.valueAsNumber === steps.length - 1) show(0);
  const advance = () => (scrubber.valueAsNumber === steps.length - 1 ? togglePlay() : show(scrubber.valueAsNumber + 1));
  player = player ? clearInterval(player) : setInterval(advance, 1200);
  byId("play").textContent = player ? "Pause" : "Play";
}

steps.forEach((step, position) => {
  const cell = add(byId("strip"), "div", SIGNS[tone(step.verdict)], tone(step.verdict));
  const row = add(byId("steps"), "li", "", step.kind === "prompt" ? "prompt" : "");
  add(row, "span", step.id);
  add(row, "span", step.title);
  add(row, "span", step.save_point ? [step.mark, step.verdict].filter(Boolean).join(" · ") : "", tone(step.verdict));
  cell.title = step.id;
  cell.onclick = row.onclick = () => show(position);
});

const breaks = steps.flatMap((step, position) => (step.mark.startsWith("broke") ? [position] : []));
byId("summary").textContent = replay.summary;
byId("break").disabled = !breaks.length;
byId("break").onclick = () => show(breaks.find((position) => position > scrubber.valueAsNumber) ?? breaks[0]);
byId("play").onclick = togglePlay;
byId("theme").onclick = () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
};
scrubber.max = steps.length - 1;
scrubber.oninput = () => show(scrubber.valueAsNumber);
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  show(scrubber.valueAsNumber + move);
};
show(steps.findIndex((step) => step.kind === "prompt"));
