// Shaded solids on a 2D canvas. Depth is sorted pixel by pixel, as a robot's shapes run into
// each other: sorted whole, they would jump in front of one another.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const cross = (a, b) =>
  [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

function unit(vector) {
  const length = Math.hypot(...vector) || 1;
  return vector.map(x => x / length);
}

// A pose is a position and a wxyz quaternion.
function transform(pose) {
  const [w, x, y, z] = unit(pose.slice(3));
  const a = [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)];
  const b = [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)];
  const c = [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)];
  return {
    turn: v => [dot(a, v), dot(b, v), dot(c, v)],
    move: v => [dot(a, v) + pose[0], dot(b, v) + pose[1], dot(c, v) + pose[2]],
  };
}

function roundMesh({ radii: [a, b, c], half_length }) {
  const sides = Math.max(a, b) > data.size / 20 ? 32 : 16;
  // From the equator to a pole: the radius and height of each ring, and of its normal.
  const half = c ? [] : [[1, 0, 1, 0], [1, 0, 0, 1], [0, 0, 0, 1]];
  for (let ring = 0; c && ring <= sides / 4; ring++) {
    const out = Math.cos(2 * Math.PI * ring / sides), up = Math.sin(2 * Math.PI * ring / sides);
    half.push([out, up * c, out, up / c]);
  }
  const rings = [...half.map(ring => [-1, ...ring]).reverse(), ...half.map(ring => [1, ...ring])];
  const points = [], normals = [], faces = [];
  rings.forEach(([sign, radius, height, out, up], ring) => {
    for (let side = 0; side < sides; side++) {
      const x = Math.cos(2 * Math.PI * side / sides), y = Math.sin(2 * Math.PI * side / sides);
      const here = points.length, next = ring * sides + (side + 1) % sides;
      points.push([a * radius * x, b * radius * y, sign * (height + half_length)]);
      normals.push(unit([out * x / a, out * y / b, sign * up]));
      if (ring) faces.push([here - sides, next - sides, next], [here - sides, next, here]);
    }
  });
  return { points, normals, faces };
}

function flatMesh({ vertices, faces }) {
  const triangles = faces.map(face => face.map(index => vertices[index]));
  return {
    points: triangles.flat(),
    normals: triangles.flatMap(([a, b, c]) => Array(3).fill(unit(cross(minus(b, a), minus(c, a))))),
    faces: faces.map((_, index) => [3 * index, 3 * index + 1, 3 * index + 2]),
  };
}

// In the frame of the shape's body.
function solid(shape) {
  const { points, normals, faces } = shape.radii ? roundMesh(shape) : flatMesh(shape);
  const { turn, move } = transform(shape.pose);
  return { ...shape, points: points.map(move), normals: normals.map(turn), faces };
}

class Layer {
  constructor(width, height) {
    this.canvas = Object.assign(document.createElement("canvas"), { width, height });
    this.image = new ImageData(width, height);
    this.nearness = new Float32Array(width * height);
  }

  clear() {
    this.image.data.fill(0);
    this.nearness.fill(0);
    this.box = { left: Infinity, top: Infinity, right: 0, bottom: 0 };
  }

  // A corner is x and y in pixels, 1 / distance, brightness and gloss.
  triangle(a, b, c, colour) {
    const area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
    if (!(area < -1e-6) || Math.min(a[2], b[2], c[2]) <= 0) return;
    const { width, height, data: pixels } = this.image, nearness = this.nearness;
    const left = Math.max(Math.ceil(Math.min(a[0], b[0], c[0])), 0);
    const right = Math.min(Math.max(a[0], b[0], c[0]), width - 1);
    const top = Math.max(Math.ceil(Math.min(a[1], b[1], c[1])), 0);
    const bottom = Math.min(Math.max(a[1], b[1], c[1]), height - 1);
    const box = this.box, [red, green, blue] = colour;
    box.left = Math.min(box.left, left);
    box.top = Math.min(box.top, top);
    box.right = Math.max(box.right, Math.ceil(right));
    box.bottom = Math.max(box.bottom, Math.ceil(bottom));
    const ux = (c[1] - a[1]) / area, uy = (a[0] - c[0]) / area;
    const vx = (a[1] - b[1]) / area, vy = (b[0] - a[0]) / area;
    for (let y = top; y <= bottom; y++) {
      let u = (left - a[0]) * ux + (y - a[1]) * uy, v = (left - a[0]) * vx + (y - a[1]) * vy;
      for (let x = left; x <= right; x++, u += ux, v += vx) {
        const w = 1 - u - v, at = y * width + x;
        if (u < -1e-7 || v < -1e-7 || w < -1e-7) continue;
        const near = w * a[2] + u * b[2] + v * c[2];
        // The margin keeps surfaces that coincide from speckling.
        if (near <= nearness[at] * 1.00002) continue;
        nearness[at] = near;
        const light = w * a[3] + u * b[3] + v * c[3], gloss = w * a[4] + u * b[4] + v * c[4];
        pixels[4 * at] = red * light + gloss;
        pixels[4 * at + 1] = green * light + gloss;
        pixels[4 * at + 2] = blue * light + gloss;
        pixels[4 * at + 3] = 255;
      }
    }
  }

  paint(context, scale) {
    const { left, top, right, bottom } = this.box;
    if (left > right || top > bottom) return;
    const area = [left - 2, top - 2, right - left + 5, bottom - top + 5];
    const own = this.canvas.getContext("2d");
    own.clearRect(0, 0, this.canvas.width, this.canvas.height);
    own.putImageData(this.image, 0, 0, ...area);
    context.drawImage(this.canvas, ...area, ...area.map(x => x * scale));
  }
}

// The convex outline of points in a plane, by Andrew's monotone chain.
function outline(points) {
  const chain = sorted => {
    const hull = [];
    for (const p of sorted) {
      while (hull.length > 1) {
        const a = hull[hull.length - 2], b = hull[hull.length - 1];
        if ((b[0] - a[0]) * (p[1] - a[1]) > (b[1] - a[1]) * (p[0] - a[0])) break;
        hull.pop();
      }
      hull.push(p);
    }
    return hull;
  };
  points.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...chain(points), ...chain(points.reverse())];
}
