// Runs the graph that an ONNX export would hold. Every tensor is { shape, data } in float64.
"use strict";

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
const stridesOf = (shape) => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
const tensor = (shape, data = new Float64Array(sizeOf(shape))) => ({ shape, data });

function strided(x, shape, strides, start = 0) {
  const out = tensor(shape);
  let place = 0;
  (function copy(axis, from) {
    const step = strides[axis] ?? 0, count = shape[axis] ?? 1;
    if (axis >= shape.length - 1) for (let i = 0; i < count; i++) out.data[place++] = x.data[from + i * step];
    else for (let i = 0; i < count; i++) copy(axis + 1, from + i * step);
  })(0, start);
  return out;
}

const padded = (shape, rank) => [...Array(rank - shape.length).fill(1), ...shape];

function common(shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const whole = shapes.map((shape) => padded(shape, rank));
  return whole[0].map((_, axis) => Math.max(...whole.map((shape) => shape[axis])));
}

function expanded(x, shape) {
  if (x.data.length === sizeOf(shape)) return tensor(shape, x.data);
  const own = padded(x.shape, shape.length);
  return strided(x, shape, stridesOf(own).map((step, axis) => (own[axis] > 1 ? step : 0)));
}

const elementwise = (f) => (inputs) => {
  const out = tensor(common(inputs.map((x) => x.shape)));
  const [a, b = a, c = a] = inputs.map((x) => expanded(x, out.shape).data);
  for (let i = 0; i < a.length; i++) out.data[i] = f(a[i], b[i], c[i]);
  return out;
};

function transposed(x, order) {
  const strides = stridesOf(x.shape);
  return strided(x, order.map((axis) => x.shape[axis]), order.map((axis) => strides[axis]));
}

const reduction = (f) => ([x, axes]) => {
  const kept = [...x.shape.keys()].filter((axis) => !axes.data.includes(axis));
  const { data } = transposed(x, [...kept, ...axes.data]), out = tensor(kept.map((axis) => x.shape[axis]));
  const count = data.length / out.data.length;
  return tensor(out.shape, out.data.map((_, i) => data.subarray(i * count, (i + 1) * count).reduce(f)));
};

// Joins, for each place before the axis, the blocks that `pieces` gives for it.
function assembled(shape, axis, pieces) {
  const out = tensor(shape);
  for (let outer = 0, place = 0; outer < sizeOf(shape.slice(0, axis)); outer++) {
    for (const piece of pieces(outer)) {
      out.data.set(piece, place);
      place += piece.length;
    }
  }
  return out;
}

const block = (x, size, place) => x.data.subarray(place * size, (place + 1) * size);

const OPERATIONS = {
  Cast: (inputs, { to }) =>
    elementwise({ bool: (a) => a !== 0, float32: Math.fround, float64: (a) => a }[to] ?? Math.trunc)(inputs),
  Shape: ([x]) => tensor([1], Float64Array.of(x.shape[0])),
  Reshape([x, { data }]) {
    const shape = Array.from(data, (size) => size || x.shape[0]);
    return tensor(shape.map((size) => (size < 0 ? -x.data.length / sizeOf(shape) : size)), x.data);
  },
  Expand: ([x, shape]) => expanded(x, common([x.shape, [...shape.data]])),
  Transpose: ([x], { perm }) => transposed(x, perm),
  Slice([x, starts, ends, axes, steps]) {
    const shape = [...x.shape], strides = stridesOf(shape);
    let start = 0;
    axes.data.forEach((axis, i) => {
      shape[axis] = Math.ceil((ends.data[i] - starts.data[i]) / steps.data[i]);
      start += starts.data[i] * strides[axis];
      strides[axis] *= steps.data[i];
    });
    return strided(x, shape, strides, start);
  },
  Concat(inputs, { axis }) {
    const shape = [...inputs[0].shape];
    shape[axis] = inputs.reduce((sum, x) => sum + x.shape[axis], 0);
    return assembled(shape, axis, (outer) => inputs.map((x) => block(x, sizeOf(x.shape.slice(axis)), outer)));
  },
  Gather([x, places], { axis }) {
    const after = x.shape.slice(axis + 1), shape = [...x.shape.slice(0, axis), ...places.shape, ...after];
    return assembled(shape, axis, (outer) =>
      Array.from(places.data, (place) => block(x, sizeOf(after), outer * x.shape[axis] + place)));
  },
  MatMul([a, b]) {
    const [tall, inner] = a.shape.slice(-2), wide = b.shape.at(-1), out = tensor([...a.shape.slice(0, -1), wide]);
    for (let row = 0; row < a.data.length / inner; row++) {
      const first = (Math.floor(row / tall) * inner * wide) % b.data.length;
      for (let k = 0; k < inner; k++) {
        const factor = a.data[row * inner + k], from = first + k * wide;
        for (let j = 0; j < wide; j++) out.data[row * wide + j] += factor * b.data[from + j];
      }
    }
    return out;
  },
};
const BY_ELEMENT = {
  Add: (a, b) => a + b, Sub: (a, b) => a - b, Mul: (a, b) => a * b, Div: (a, b) => a / b,
  Pow: (a, b) => a ** b, Max: (a, b) => Math.max(a, b), Min: (a, b) => Math.min(a, b),
  Neg: (a) => -a, Sigmoid: (a) => 1 / (1 + Math.exp(-a)), Where: (a, b, c) => (a ? b : c),
  And: (a, b) => a && b, Or: (a, b) => a || b, Not: (a) => !a, Equal: (a, b) => a === b,
  Less: (a, b) => a < b, LessOrEqual: (a, b) => a <= b, Greater: (a, b) => a > b, GreaterOrEqual: (a, b) => a >= b,
};
for (const op of "Abs Atan Ceil Cos Exp Floor Log Sign Sin Sqrt Tanh".split(" ")) BY_ELEMENT[op] = Math[op.toLowerCase()];
for (const [op, f] of Object.entries(BY_ELEMENT)) OPERATIONS[op] = elementwise(f);
for (const [op, f] of Object.entries({ Sum: "Add", Prod: "Mul", Max: "Max", Min: "Min" })) {
  OPERATIONS["Reduce" + op] = reduction(BY_ELEMENT[f]);
}

async function loaded(program) {
  const packed = new Blob([Uint8Array.from(atob(program.numbers), (each) => each.charCodeAt(0))]);
  const unpacked = new Response(packed.stream().pipeThrough(new DecompressionStream("gzip")));
  const numbers = new Float64Array(await unpacked.arrayBuffer()), constants = {};
  let start = 0;
  for (const [name, shape] of program.constants) {
    constants[name] = tensor(shape, numbers.subarray(start, (start += sizeOf(shape))));
  }
  return (rows) => {
    const known = { ...constants, x: tensor([rows.length, rows[0].length], Float64Array.from(rows.flat())) };
    for (const [name, op, inputs, options] of program.nodes) {
      known[name] = OPERATIONS[op](inputs.map((each) => known[each]), options);
    }
    return program.results.map((name) => known[name].data);
  };
}
