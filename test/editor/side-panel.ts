import type { FrameLocator, Locator, Page } from "playwright-core";

/** Reads the panel by its roles and labels, as a screen reader would. */
export class SidePanel {
  readonly frame: FrameLocator;

  constructor(page: Page) {
    this.frame = page
      .frameLocator('iframe.webview.ready[src*="purpose=webviewView"]')
      .frameLocator("#active-frame");
  }

  section(title: string) {
    return this.frame.getByRole("region", { name: title, exact: true });
  }

  get verdict() {
    return this.section("Verdict");
  }

  get opList() {
    return this.section("Ops").getByRole("listbox");
  }

  get ops() {
    return this.opList.getByRole("option");
  }

  get randomSteps() {
    return this.section("Random state").getByRole("option");
  }

  /** Waits until the run of `file` has ended and been checked. */
  async waitForRun(file: string) {
    const busy = this.frame.getByRole("button", { name: "Cancel" });
    await this.verdict.filter({ hasText: file, hasNot: busy }).waitFor({ timeout: 90_000 });
  }

  /** The script's own ops of that name, without those of an eager twin. */
  op(name: string) {
    const text = (shown: string) => this.frame.getByText(shown, { exact: true });
    return this.ops.filter({ has: text(name), hasNot: text("twin") });
  }

  async selectOp(name: string) {
    await this.op(name).last().click();
    await this.section("Op").getByText(`aten.${name}.`).waitFor();
  }

  verdictsOf(op: Locator) {
    return op.getByRole("img").evaluateAll((marks) => marks.map((mark) => mark.ariaLabel));
  }

  /** A section's labelled values. */
  async facts(title: string): Promise<Record<string, string>> {
    const pairs = await this.section(title)
      .locator("dt")
      .evaluateAll((labels) =>
        labels.map((label) => [label.textContent, label.nextElementSibling?.textContent?.trim()]),
      );
    return Object.fromEntries(pairs);
  }

  /** The values in view, row by row. */
  values() {
    return this.frame.getByRole("grid").locator("tbody td").allTextContents();
  }

  get valueAtCursor() {
    return this.frame.getByRole("gridcell", { selected: true });
  }

  async goToElement(index: number[]) {
    for (const [dimension, position] of index.entries()) {
      await this.frame.getByLabel(`Index in dimension ${dimension}`).fill(String(position));
    }
  }

  async compare(a: string, b: string) {
    await this.frame.getByLabel("Side A").selectOption(a);
    await this.frame.getByLabel("Side B").selectOption(b);
  }

  worstElement() {
    return this.frame
      .getByRole("table", { name: "Worst element" })
      .locator("tr")
      .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
  }

  /** The positions of the heat map's coloured cells, in row-major order. */
  colouredCells() {
    return this.frame.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
      const { data } = canvas.getContext("2d")!.getImageData(0, 0, canvas.width, canvas.height);
      const cells = Array.from({ length: data.length / 4 }, (_, cell) => cell);
      return cells.filter((cell) => data[4 * cell + 3] > 0);
    });
  }
}
