// The scene and the controls. `root` is the player's element, and `data` what animation() made.
// Lengths are in m, or in fractions of the robot's `size`.

const { size, rate } = data;
const solids = data.shapes.map(solid);
const colourOf = name => getComputedStyle(root).getPropertyValue(name);
const CELL = size / 3, GROUND_RADIUS = 3 * size, DISTANCE = 4 * size;

const panels = data.panels.map((panel, index) => {
  const figure = root.querySelectorAll("figure")[index], sums = panel.steps[0].map(() => 0);
  const summed = (step, k) => (sums[k] += step) * data.units[k % 7];
  const frames = panel.steps.map(row => row.map(summed));
  const canvas = figure.querySelector("canvas"), state = figure.querySelector(".state");
  return { ...panel, frames, canvas, state };
});
const ends = panels.flatMap(({ frames, fell }) => [(frames.length - 1) / rate, (fell ?? 0) + 1]);
const duration = Math.max(...ends);
const speeds = panels.flatMap(panel => panel.commands).map(([x, y]) => Math.hypot(x, y));
const topSpeed = speeds.reduce((a, b) => Math.max(a, b), 1e-3);

function heading(pose) {
  const [x, y] = transform(pose.slice(0, 7)).turn([1, 0, 0]);
  return Math.atan2(y, x);
}

const orbit = { azimuth: heading(panels[0].frames[0]) - 0.95, elevation: data.focus ? 1 : 0.3 };

function posesAt({ frames }, frame) {
  const before = frames[Math.floor(frame)], after = frames[Math.ceil(frame)], fraction = frame % 1;
  return data.bodies.map((_, body) => {
    const a = before.slice(7 * body, 7 * body + 7), b = after.slice(7 * body, 7 * body + 7);
    const sign = a[3] * b[3] + dot(a.slice(4), b.slice(4)) < 0 ? -1 : 1;
    return a.map((x, k) => x + fraction * ((k < 3 ? 1 : sign) * b[k] - x));
  });
}

// The base's place, averaged so that the camera does not sway with each step.
function focusAt({ frames }, frame) {
  if (data.focus) return data.focus;
  const reach = 0.4 * rate;
  let x = 0, y = 0, total = 0;
  for (let k = Math.ceil(frame - reach); k <= frame + reach; k++) {
    const pose = frames[clamp(k, 0, frames.length - 1)], weight = reach - Math.abs(k - frame);
    [x, y, total] = [x + weight * pose[0], y + weight * pose[1], total + weight];
  }
  return [x / total, y / total, 0.44 * data.height];
}

function camera(focus, width, height) {
  const { azimuth, elevation } = orbit, level = Math.cos(elevation);
  const back = [level * Math.cos(azimuth), level * Math.sin(azimuth), Math.sin(elevation)];
  const right = unit(cross([0, 0, 1], back)), up = cross(back, right);
  const zoom = 0.74 * Math.min(height, width / 1.25) * DISTANCE / size;
  const light = unit(back.map((x, k) => 0.5 * x - 0.45 * right[k] + (k === 2 ? 0.8 : 0)));
  const halfway = unit(light.map((x, k) => x + back[k]));
  return {
    focus,
    project(point) {
      const offset = minus(point, focus), near = 1 / (DISTANCE - dot(offset, back));
      const scale = zoom * near;
      return [width / 2 + scale * dot(offset, right), height / 2 - scale * dot(offset, up), near];
    },
    brightness: normal => 0.7 + 0.28 * dot(normal, light) + 0.07 * dot(normal, back),
    gloss: normal => 38 * Math.max(dot(normal, halfway), 0) ** 14,
  };
}

function trace(context, view, points) {
  points.forEach(([x, y], index) => {
    const [column, row] = view.project([x, y, 0]);
    context[index ? "lineTo" : "moveTo"](column, row);
  });
}

function stroke(context, view, points, colour, width, alpha = 1) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
  context.beginPath();
  trace(context, view, points);
  context.stroke();
  context.globalAlpha = 1;
}

function fading(view, [x, y]) {
  const distance = Math.hypot(x - view.focus[0], y - view.focus[1]);
  return Math.max(1 - distance / GROUND_RADIUS, 0) ** 1.5;
}

function drawGrid(context, view) {
  const cells = Math.ceil(GROUND_RADIUS / CELL);
  const [column, row] = view.focus.map(x => Math.round(x / CELL));
  for (let i = column - cells; i <= column + cells; i++) {
    for (let j = row - cells; j <= row + cells; j++) {
      const x = i * CELL, y = j * CELL, alpha = fading(view, [x + CELL / 2, y + CELL / 2]);
      if (alpha < 0.02) continue;
      stroke(context, view, [[x + CELL, y], [x, y], [x, y + CELL]], "#8394ab", 1, 0.55 * alpha);
    }
  }
}

function drawTrail(context, view, { frames }, frame, base) {
  const path = [...frames.slice(0, Math.ceil(frame)), base], colour = colourOf("--soft");
  for (let k = 0; k < path.length - 1; k += 6) {
    const piece = path.slice(k, k + 7), alpha = Math.min(...piece.map(p => fading(view, p)));
    if (alpha) stroke(context, view, piece, colour, 2, 0.85 * alpha);
  }
}

// The way that the command would take the base: longer when faster, and bent by a turn.
function drawCommand(context, view, base, [forward, left, turn]) {
  const speed = Math.hypot(forward, left), pieces = 12;
  if (speed < 0.03 * topSpeed) return;
  const length = size * (0.25 + 0.3 * speed / topSpeed);
  const bend = clamp(turn * length / speed, -1.2, 1.2);
  let [x, y] = base, angle = heading(base) + Math.atan2(left, forward);
  const ahead = (by, aside = 0) =>
    [x + by * Math.cos(angle) - aside * Math.sin(angle),
     y + by * Math.sin(angle) + aside * Math.cos(angle)];
  const lefts = [], rights = [];
  for (let piece = 0; piece <= pieces; piece++) {
    if (piece) [x, y] = ahead(length / pieces);
    angle += bend / pieces;
    lefts.push(ahead(0, 0.014 * size));
    rights.unshift(ahead(0, -0.014 * size));
  }
  const head = [ahead(0, 0.05 * size), ahead(0.11 * size), ahead(0, -0.05 * size)];
  context.fillStyle = colourOf("--after");
  context.beginPath();
  trace(context, view, [...lefts, ...head, ...rights]);
  context.fill();
}

// Canvas filters are missing from some browsers, so the outlines are filled off the canvas's edge
// and only their blurred shadow falls on it.
function drawShadow(context, view, shapes, blur, alpha) {
  const { width, height } = context.canvas;
  context.save();
  context.translate(-2 * width / context.getTransform().a, 0);
  context.shadowOffsetX = 2 * width;
  context.shadowBlur = blur * height;
  context.shadowColor = `rgba(24, 36, 58, ${alpha})`;
  context.beginPath();
  for (const points of shapes) trace(context, view, outline(points));
  context.fill();
  context.restore();
}

// Solids are drawn with `detail` pixels to a CSS pixel; more than the screen has smooths the edges.
function draw(panel, time, detail) {
  const { canvas } = panel, width = canvas.clientWidth, height = canvas.clientHeight;
  const fallen = panel.fell !== null && time >= panel.fell;
  const [going, gone] = data.focus ? ["holding", "dropped"] : ["walking", "fell"];
  panel.state.textContent = fallen ? `${gone} at ${panel.fell.toFixed(1)} s` : going;
  panel.state.classList.toggle("fallen", fallen);
  const frame = Math.min(time * rate, panel.frames.length - 1);
  const picture = String([frame, fallen, width, height, detail, Object.values(orbit)]);
  if (!width || !height || picture === panel.picture) return;
  panel.picture = picture;
  if (panel.layer?.image.width !== detail * width || panel.layer.image.height !== detail * height) {
    panel.layer = new Layer(detail * width, detail * height);
  }
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(canvas.width / width, canvas.height / height);
  context.lineJoin = "round";

  const poses = posesAt(panel, frame);
  const view = camera(focusAt(panel, frame), width, height), bodies = poses.map(transform);
  const placed = solids.map(({ body, points }) => points.map(bodies[body].move));
  drawGrid(context, view);
  drawTrail(context, view, panel, frame, poses[0]);
  if (!fallen && !data.focus) drawCommand(context, view, poses[0], panel.commands[Math.floor(frame)]);
  const sparse = placed.map(points => points.filter((_, k) => points.length < 99 || k % 3 === 0));
  drawShadow(context, view, sparse, 0.025, 0.32);
  const touching = placed.map(points => points.filter(point => point[2] < 0.015 * size));
  drawShadow(context, view, touching, 0.012, 0.7);

  const { layer } = panel;
  layer.clear();
  solids.forEach(({ body, normals, faces, colour }, index) => {
    const corners = placed[index].map((point, k) => {
      const seen = view.project(point), normal = bodies[body].turn(normals[k]);
      const x = detail * seen[0], y = detail * seen[1];
      return [x, y, seen[2], view.brightness(normal), view.gloss(normal)];
    });
    for (const f of faces) layer.triangle(corners[f[0]], corners[f[1]], corners[f[2]], colour);
  });
  layer.paint(context, 1 / detail);
}

const button = root.querySelector("button"), scrubber = root.querySelector("input");
let time = 0, playing = false, held = false, onScreen = true, request = 0;

function show(at = time) {
  time = clamp(at, 0, duration);
  scrubber.value = time;
  root.querySelector(".clock").textContent = `${time.toFixed(1)} s`;
  const detail = playing || held || devicePixelRatio <= 1 ? 2 : 4;
  for (const panel of panels) draw(panel, time, detail);
}

function play(on) {
  playing = on;
  button.textContent = on ? "Pause" : "Play";
  cancelAnimationFrame(request);
  let last;
  const advance = now => {
    // The cap keeps the place while the tab is hidden.
    show((time + Math.min((now - (last ?? now)) / 1000, 0.25)) % duration);
    last = now;
    request = requestAnimationFrame(advance);
  };
  if (on && onScreen) request = requestAnimationFrame(advance);
}

function pauseAt(at) {
  play(false);
  show(at);
}

function followAddress() {
  const asked = /^#t=(\d+\.?\d*)$/.exec(location.hash);
  if (asked) pauseAt(Number(asked[1]));
  return asked;
}

for (const { canvas } of panels) {
  let last;
  canvas.onpointerdown = event => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
  };
  canvas.onlostpointercapture = () => (last = undefined);
  canvas.onpointermove = event => {
    if (!last) return;
    orbit.azimuth -= (event.clientX - last.clientX) / 120;
    orbit.elevation = clamp(orbit.elevation + (event.clientY - last.clientY) / 200, 0.03, 1.4);
    last = event;
    if (!playing) show();
  };
}
scrubber.max = duration;
scrubber.oninput = () => pauseAt(Number(scrubber.value));
button.onclick = () => (playing ? pauseAt(time) : play(true));
root.onpointerdown = () => (held = true);
root.onpointerup = root.onpointercancel = () => {
  held = false;
  show();
};
addEventListener("hashchange", followAddress);
new ResizeObserver(() => show()).observe(root);
new IntersectionObserver(entries => {
  onScreen = entries.at(-1).isIntersecting;
  play(playing);
}).observe(root);
if (!followAddress()) {
  show(0);
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}
