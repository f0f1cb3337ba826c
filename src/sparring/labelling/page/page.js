// What each key and button does. The server holds the labels; a tab holds only its place and what it can undo.

import { SampleMap } from "./map.js";
import { CLASS_KEYS, byId, showChoices, showProgress, showSample, showStrip, tile, toast } from "./view.js";

const MILLISECONDS_BETWEEN_LOOKS = 500;
const IN_A_STRIP = 5;
const MOST_UNDONE = 200;

const isAudio = document.body.dataset.kind === "audio";
const player = new Audio();
const map = new SampleMap(byId("map"), (row) => act(() => open({ row })));
const history = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");
let state;
let current;
let alike = [];
let actions = Promise.resolve();
let finished = false;

class Refusal extends Error {}

async function ask(address, content) {
  const posted = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const response = await fetch(address, content ? posted : {});
  if (response.status === 409) throw new Refusal((await response.json()).error);
  if (!response.ok) throw new Error(response.statusText);
  const answer = await response.json();
  if (answer.state) adopt(answer.state);
  return answer;
}

function adopt(next) {
  if (!next.classes || next.version <= state?.version) return;
  const restored = next.restored - (state?.restored ?? 0);
  if (restored) toast(`The file was saved from an older copy. ${restored} newer label(s) were put back.`);
  state = next;
}

function complain(error) {
  byId("trouble").hidden = !error;
  byId("trouble").textContent = error instanceof Refusal
    ? error.message
    : "Sparring does not answer. Your labels so far are in the file. Run sparring label again to go on.";
}

// Actions run one after another, so that quick typing neither loses a key nor labels a sample twice.
function act(action) {
  actions = actions.then(action).then(render, (error) => (error instanceof Refusal ? toast(error.message) : complain(error)));
}

function render() {
  const marked = showSample(current, state.classes);
  const labelled = history.flatMap((step) => step.samples ?? []).reverse();
  const recent = labelled.filter((sample, place) => labelled.findIndex(({ row }) => row === sample.row) === place);
  const next = state.next.filter(({ row }) => row !== current?.row).slice(0, IN_A_STRIP);
  const pick = (sample) => act(() => open(sample));
  for (const id of ["choices", "alike-choices"]) showChoices(id, state.classes, marked, choose, askForName);
  showStrip("recent", recent.filter(({ label }) => label).slice(0, IN_A_STRIP), state.classes, pick);
  showStrip("next", next, state.classes, pick);
  showProgress(state);
  byId("undo").disabled = !history.length;
  map.draw(state.dots, current?.place);
  sessionStorage.setItem(location.pathname, JSON.stringify(history.slice(-MOST_UNDONE)));
  if (next[0] && next[0].text === undefined) new Image().src = `large/${next[0].row}`;
}

function show(sample) {
  current = sample;
  player.pause();
  if (isAudio && sample && navigator.userActivation?.hasBeenActive) play(sample.row);
}

async function open({ row, check }) {
  show({ ...(await ask(`sample/${row}`)), check, picked: !state.next.some((sample) => sample.row === row) });
}

function play(row) {
  player.src = `sound/${row}`;
  player.play().catch(() => {}); // the next sample came first
}

function followPlayer() {
  byId("playhead").style.left = player.paused ? "" : `${(100 * player.currentTime) / player.duration}%`;
  if (!player.paused) requestAnimationFrame(followPlayer);
}

async function give(label) {
  const together = byId("alike").open;
  const samples = together ? alike.filter(({ dropped }) => !dropped) : current ? [current] : [];
  const wanted = samples.filter((sample) => sample.label !== label);
  if (wanted.length) {
    const changes = wanted.map(({ row, label: was }) => ({ row, was, label }));
    const { changed } = await ask("labels", { changes, like: together ? current.row : null });
    const made = wanted.filter(({ row }) => changed.includes(row));
    if (made.length) history.push({ from: current, samples: made.map((each) => ({ ...each, was: each.label, label })).reverse() });
    if (made.length < wanted.length) toast(`${wanted.length - made.length} sample(s) were labelled elsewhere meanwhile, and keep that label.`);
  }
  byId("alike").close();
  show(state.next[0]);
}

const choose = (name) => act(() => give(name));

function askForName() {
  byId("new-name").value = byId("refusal").textContent = "";
  byId("naming").showModal();
}

async function undo() {
  const step = history.at(-1);
  if (!step) return;
  if (step.samples) {
    const changes = step.samples.map(({ row, was, label }) => ({ row, was: label, label: was }));
    const { changed } = await ask("labels", { changes });
    if (changed.length < changes.length) toast("Labels that were changed elsewhere meanwhile stay as they are.");
  } else {
    await ask("skip", { row: step.from.row, skipped: false });
  }
  history.pop();
  show({ ...step.from, ...(await ask(`sample/${step.from.row}`)) });
}

async function skip() {
  if (!current) return;
  await ask("skip", { row: current.row, skipped: true });
  history.push({ from: current });
  show(state.next[0]);
}

async function showAlike() {
  if (!current) return;
  alike = await ask(`alike/${current.row}`);
  const mark = () => {
    byId("grid").querySelectorAll(".look").forEach((button, place) => (button.ariaPressed = !alike[place].dropped));
    byId("chosen").textContent = `${alike.filter(({ dropped }) => !dropped).length} chosen`;
  };
  const toggle = (place, event) => {
    const dropped = event.shiftKey || !alike[place].dropped;
    for (const sample of alike.slice(place, event.shiftKey ? undefined : place + 1)) sample.dropped = dropped;
    mark();
  };
  const listen = (sample) => isAudio && (() => play(sample.row));
  byId("grid").replaceChildren(...alike.map((sample, place) => tile(sample, state.classes, (event) => toggle(place, event), listen(sample))));
  mark();
  byId("alike").showModal();
}

async function save(finishing) {
  const saved = byId("save").disabled ? null : await ask("save", {});
  if (finishing) {
    await ask("finish", {});
    finished = document.querySelector("header").inert = document.querySelector("main").inert = true;
    byId("saved").querySelector(".close").hidden = true;
  }
  byId("saved-title").textContent = finishing ? "Finished. You can close this tab." : "Saved";
  byId("saved-text").textContent = saved
    ? `The classifier, fitted on ${saved.labels} labels, is in ${saved.out}. To use it:`
    : "A classifier needs labels of two classes, so none was saved.";
  byId("next-step").hidden = !saved;
  byId("command").textContent = saved?.command ?? "";
  byId("copy").textContent = "Copy";
  byId("saved").showModal();
}

async function look() {
  if (finished) return;
  try {
    const before = state;
    adopt(await ask(`state?version=${state?.version ?? -1}`));
    if (state.mapped && !map.rows.length) Object.assign(map, await ask("map"));
    if (state !== before) act(refresh);
    complain(null);
  } catch (error) {
    if (!finished) complain(error);
  }
  setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
}

// The sample on show stays, and so does a guess that has been read: a key must mean what the eye saw.
async function refresh() {
  if (!current) return show(state.next[0]);
  if (current.guess && current.place) return;
  const { guess, place } = await ask(`sample/${current.row}`);
  current = { ...current, guess: current.guess || guess, place };
}

const CLICKS = {
  accept: () => act(() => (current?.guess && !current.check && !current.label ? give(current.guess) : null)),
  clear: () => act(() => (current?.label ? give("") : null)),
  play: () => isAudio && current && (player.paused ? play(current.row) : player.pause()),
  more: () => act(showAlike),
  skip: () => act(skip),
  undo: () => act(undo),
  save: () => act(() => save(false)),
  finish: () => act(() => save(true)),
  copy: () => navigator.clipboard.writeText(byId("command").textContent).then(() => (byId("copy").textContent = "Copied")),
};
for (const [id, onclick] of Object.entries(CLICKS)) byId(id).onclick = onclick;
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
byId("stage").onclick = CLICKS.play;
byId("picture").onload = ({ target }) => target.classList.toggle("tiny", target.naturalWidth <= 48);
player.onplaying = followPlayer;
addEventListener("resize", () => state && render());
// A clicked button would keep Enter and Space for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

byId("naming").onsubmit = (event) => {
  event.preventDefault();
  act(async () => {
    if (!byId("naming").open) return;
    const { name } = await ask("classes", { name: byId("new-name").value }).catch((error) => {
      byId("refusal").textContent = error.message;
      return {};
    });
    if (name === undefined) return;
    byId("naming").close();
    await give(name);
  });
};

addEventListener("keydown", (event) => {
  if (!state || finished || event.repeat || event.altKey || byId("naming").open || byId("saved").open) return;
  const letter = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const plain = { z: "u", Backspace: "u" }[letter] ?? event.code.match(/^Digit(\d)$/)?.[1] ?? letter;
  const key = event.ctrlKey || event.metaKey ? letter === "z" && "u" : plain;
  if (["Enter", " "].includes(key) && event.target.closest("button")) return;
  const chosen = state.classes[CLASS_KEYS.indexOf(key)];
  const button = byId("alike").open ? null : [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (chosen) choose(chosen.name);
  else if (key === "n") askForName();
  else if (button) CLICKS[button.id]();
  else return;
  event.preventDefault();
});

look();
