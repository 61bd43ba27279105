// Drawing helpers.

export const INK = { text: "#e8ebf0", quiet: "#98a1b1", line: "#303643", lane: "#10131a", lost: "#ff5d52" };

/** A cleared context in CSS pixels, as sharp as the screen. */
export function contextOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, tall] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== tall) Object.assign(canvas, { width: wide, height: tall });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px Inter, system-ui, sans-serif", textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}

/** A line through points; null leaves a gap. */
export function stroke(pen, points, colour, width = 1) {
  pen.beginPath();
  points.forEach((point, index) => point && (points[index - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.stroke();
}

export function write(pen, text, x, y, colour = INK.quiet, align = "left") {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

export function fill(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

export function placeOf(event, canvas) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
