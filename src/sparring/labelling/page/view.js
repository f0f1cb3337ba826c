// Drawing the page from plain data. A user's text only ever enters it as text nodes.

export const CLASS_KEYS = [..."1234567890abcdefghijklopqrtvwxy"];
const COLOURS = ["#2f6fe4", "#d9650c", "#17935a", "#d93a4a", "#8a55d6", "#0b8fa3", "#cf3f94", "#96790a", "#8a5a44", "#5b6b87"];

export const byId = (id) => document.getElementById(id);
export const colourOf = (index) => COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 55% 42%)`;
const percent = (share) => `${100 * share}%`;
const number = (value) => value.toLocaleString("en");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function coloured(node, classes, name) {
  const index = classes.findIndex((each) => each.name === name);
  node.style.setProperty("--colour", index < 0 ? "" : colourOf(index));
  return node;
}

// Replacing a button between a press and its release would swallow the click.
function fill(id, content, build) {
  const node = byId(id);
  const signature = JSON.stringify(content);
  if (node.dataset.signature === signature) return;
  node.dataset.signature = signature;
  node.replaceChildren(...build());
}

function clock(seconds, span) {
  const decimals = span < 0.5 ? 3 : span < 5 ? 2 : span < 60 ? 1 : 0;
  if (Math.abs(seconds) < 60 || Math.abs(seconds) >= 86400) return `${seconds.toFixed(decimals)} s`;
  const time = new Date(1000 * Math.abs(seconds)).toISOString().slice(11, decimals ? 20 + decimals : 19);
  return (seconds < 0 ? "-" : "") + time.replace(/^0(0:0?)?/, "");
}

export function showSample(sample, classes) {
  const { marks = [], window: own, text, label = "", check } = sample ?? {};
  const guess = check || label ? "" : (sample?.guess ?? "");
  byId("empty").hidden = Boolean(sample);
  byId("picture").hidden = !sample || text !== undefined;
  byId("text").hidden = text === undefined;
  byId("text").textContent = text ?? "";
  const address = `large/${sample?.row}`;
  if (!byId("picture").hidden && byId("picture").getAttribute("src") !== address) byId("picture").src = address;
  byId("name").textContent = byId("name").title = [sample?.id, sample?.date].filter(Boolean).join(" · ");
  coloured(byId("why"), classes, label).hidden = !sample;
  byId("why").textContent = label || (check ? "Random check" : sample?.picked ? "Your pick" : "Suggested");

  byId("window").hidden = !own || own[1] - own[0] > 0.999;
  if (own) Object.assign(byId("window").style, { left: percent(own[0]), width: percent(own[1] - own[0]) });
  byId("marks").replaceChildren(
    ...marks.map(([place, name]) => {
      const mark = element("span", {}, name);
      mark.style.top = percent(place);
      return mark;
    }),
  );
  const span = sample?.to - sample?.from;
  const ticks = span ? [0, 0.25, 0.5, 0.75, 1] : [];
  byId("times").replaceChildren(...ticks.map((share) => element("span", {}, clock(sample.from + share * span, span))));

  byId("accept").hidden = !guess;
  byId("guess").replaceChildren("Accept the guess: ", element("b", {}, element("bdi", {}, guess)));
  byId("clear").hidden = !label;
  byId("hint").textContent = !classes.length
    ? "Name the first class to begin."
    : check ? "No guess is shown, so that this check is fair." : "";
  for (const id of ["play", "more", "skip"]) byId(id).disabled = !sample;
  return label || guess;
}

export function showChoices(id, classes, marked, choose, name) {
  fill(id, [classes, marked], () => [
    ...classes.map((each, index) => {
      const button = element(
        "button",
        { className: each.name === marked ? "guessed" : "", title: each.name, onclick: () => choose(each.name) },
        element("kbd", {}, CLASS_KEYS[index]?.toUpperCase() ?? ""),
        element("bdi", {}, each.name),
        element("small", {}, number(each.count)),
      );
      return coloured(button, classes, each.name);
    }),
    element("button", { className: "add", onclick: name }, element("kbd", {}, "N"), "New class"),
  ]);
  fill("names", classes, () => classes.map((each) => element("option", { value: each.name })));
}

export function tile(sample, classes, onclick, listen) {
  const face = sample.text === undefined
    ? element("img", { src: `small/${sample.row}`, alt: sample.id })
    : element("p", { dir: "auto" }, sample.text);
  const parts = [element("button", { className: "look", title: sample.id, onclick }, face)];
  if (sample.label) parts.push(coloured(element("bdi", {}, sample.label), classes, sample.label));
  if (listen) parts.push(element("button", { className: "listen", onclick: listen }, "Play"));
  return element("div", { className: "tile" }, ...parts);
}

export function showStrip(id, samples, classes, open) {
  const content = samples.map((sample) => [sample.row, sample.label, sample.check]);
  fill(id, content, () => samples.map((sample) => tile(sample, classes, () => open(sample))));
}

export function showProgress({ classes, total, accuracy, checks_needed: needed }) {
  const labelled = classes.reduce((sum, each) => sum + each.count, 0);
  byId("progress").textContent = `${number(labelled)} of ${number(total)} labelled`;
  byId("save").disabled = classes.filter((each) => each.count).length < 2;
  // The range, since 12 right of 12 is no sign of 100%.
  byId("accuracy").textContent = accuracy ? `${Math.round(accuracy.low)} to ${Math.round(accuracy.high)}%` : "Not yet known";
  byId("accuracy").className = accuracy ? "" : "quiet";
  byId("likely").hidden = byId("estimate").hidden = !accuracy;
  if (!accuracy) {
    const more = needed ? ` ${needed} more will give a first figure.` : "";
    byId("method").textContent = `Every fourth sample is drawn at random, to check the classifier.${more}`;
    return;
  }
  Object.assign(byId("likely").style, { left: `${accuracy.low}%`, width: `${accuracy.high - accuracy.low}%` });
  byId("estimate").style.left = `${accuracy.value}%`;
  const unseen = accuracy.new_groups ? "right, without having seen their recordings or groups" : "right, without having seen them";
  const warning = accuracy.new_groups === false ? " It knew their recordings, so new ones may score lower." : "";
  byId("method").textContent = `It got ${Math.round(accuracy.value)}% of ${number(accuracy.checks)} random samples ${unseen}. The range is a 95% interval.${warning}`;
}

let toastTimer;
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}
