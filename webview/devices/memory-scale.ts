/** The least round number of bytes that is no less than `peak`, and whose half is round too. */
export function axisTop(peak: number): number {
  const power = 2 ** Math.ceil(Math.log2(Math.max(peak, 2)));
  return power >= 8 && peak <= 0.75 * power ? 0.75 * power : power;
}

/** The outline of equally wide steps, from the left edge to the right. `top` is at y = 0. */
export function stepPath(heights: readonly number[], top: number, width: number, height: number) {
  const steps = heights.map((value, i) => {
    const y = height - (value / top) * height;
    const right = ((i + 1) / heights.length) * width;
    return `${i === 0 ? "M0 " : "V"}${y.toFixed(1)}H${right.toFixed(1)}`;
  });
  return steps.join("");
}
