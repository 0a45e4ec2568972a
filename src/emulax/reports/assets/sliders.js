const model = JSON.parse(document.getElementById("model").textContent);
const values = model.inputs.map((input) => input.start);
const STEPS = 1000, POINTS = 25;
let active = Math.max(model.inputs.findIndex((input) => "low" in input), 0);

const short = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const shown = (value, digits = 5) => String(Number(value.toPrecision(digits)));

function element(tag, attributes, ...children) {
  const drawn = ["svg", "path", "text", "circle"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function valueAt({ low, high, log, integer }, share) {
  const value = log ? low * (high / low) ** share : low + share * (high - low);
  return integer ? Math.round(value) : value;
}

function shareOf({ low, high, log, labels }, value) {
  if (low === undefined) return labels.length ? (value + 0.5) / labels.length : 0.5;
  const share = log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  return Math.min(Math.max(share || 0, 0), 1);
}

function control(input, place, update) {
  const set = (value) => {
    if (!Number.isFinite(value)) return;
    [values[place], active] = [value, place];
    update();
  };
  const name = element("span", { title: input.name }, short(input.name, 40));
  if (input.labels.length) {
    const list = element("select", {}, ...input.labels.map((label) => element("option", {}, label)));
    list.selectedIndex = input.start;
    list.oninput = () => set(list.selectedIndex);
    return element("label", {}, name, list);
  }
  const box = element("input", { type: "number", step: "any", value: input.start });
  const slider = element("input", { type: "range", max: STEPS, "aria-label": input.name });
  [slider.value, slider.disabled] = [STEPS * shareOf(input, input.start), !("low" in input)];
  box.oninput = () => {
    slider.value = STEPS * shareOf(input, box.valueAsNumber);
    set(box.valueAsNumber);
  };
  slider.oninput = () => {
    const digits = 4 + Math.ceil(Math.log10(1 + Math.abs(input.high / (input.high - input.low))));
    box.value = shown(valueAt(input, slider.value / STEPS), Math.min(digits, 17));
    set(box.valueAsNumber);
  };
  return element("label", {}, name, box, slider);
}

// `rows` are [mean, lower, upper]: first at the sliders, then at each of `along`.
function chart(input, along, [here, ...rows]) {
  const all = [here, ...rows].flat(), low = Math.min(...all), high = Math.max(...all);
  const x = (value) => 58 + 232 * shareOf(input, value), y = (value) => 130 - (120 * (value - low)) / (high - low || 1);
  const line = (part) => rows.map((row, i) => `${x(along[i])} ${y(row[part])}`);
  const bars = rows.map((row, i) => `M${x(along[i])} ${y(row[1]) + 1}V${y(row[2]) - 1}`).join("");
  const marks = input.labels.length
    ? [element("path", { d: bars, stroke: "#2563a8", "stroke-width": 10, opacity: 0.5 })]
    : [
        element("path", { d: `M${[...line(1), ...line(2).reverse()].join("L")}`, fill: "#2563a8", opacity: 0.22 }),
        element("path", { d: `M${line(0).join("L")}`, fill: "none", stroke: "#2563a8", "stroke-width": 1.5 }),
      ];
  const text = (x, y, anchor, words) => element("text", { x, y, "text-anchor": anchor }, words);
  const ticks = input.labels.length
    ? along.map((value) => text(x(value), 148, "middle", short(input.labels[value], Math.ceil(36 / along.length))))
    : [text(58, 148, "start", shown(along[0], 4)), text(290, 148, "end", shown(along.at(-1), 4))];
  return element(
    "svg", { viewBox: "0 0 300 168", role: "img" },
    element("path", { d: "M56 6V134H292", fill: "none", stroke: "#8a919c" }), ...marks, ...ticks,
    element("circle", { cx: x(values[active]), cy: y(here[0]), r: 4, fill: "#d9730d" }),
    text(52, 14, "end", shown(high, 3)), text(52, 133, "end", shown(low, 3)), text(174, 163, "middle", short(input.name, 36)),
  );
}

function show(predict) {
  const input = model.inputs[active];
  const along = "low" in input
    ? Array.from({ length: POINTS }, (_, i) => valueAt(input, i / (POINTS - 1)))
    : input.labels.length ? [...input.labels.keys()] : [values[active]];
  const [numbers, inside] = predict([values, ...along.map((value) => values.with(active, value))]);
  const cards = model.outputs.map((name, column) => {
    const rows = Array.from(inside, (_, row) => [...numbers.subarray(3 * (row * model.outputs.length + column)).slice(0, 3)]);
    const [mean, lower, upper] = rows[0];
    const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(mean) / (upper - lower))) + 2 || 0, 4), 9);
    const answer = element("b", { "data-values": JSON.stringify(rows[0]) }, shown(mean, digits));
    const band = element("small", {}, `90%: ${shown(lower, digits)} to ${shown(upper, digits)}`);
    return element("div", {}, element("p", {}, `${short(name, 40)} = `, answer), band, chart(input, along, rows));
  });
  document.getElementById("answers").replaceChildren(...cards);
  const range = document.getElementById("range");
  range.className = inside[0] ? "good" : "none";
  range.textContent = inside[0] ? "In range" : "Out of range: no runs lie near these inputs";
}

loaded(model).then((predict) => {
  const form = document.getElementById("sliders");
  form.onsubmit = () => false;
  form.append(...model.inputs.map((input, place) => control(input, place, () => show(predict))));
  show(predict);
});
