import axe from "axe-core";
import type { FrameLocator, Locator, Page } from "playwright-core";

export const tabNames = ["Overview", "Ops", "Tensor", "Diff", "Devices", "Random"] as const;
export type TabName = (typeof tabNames)[number];

const WEBVIEWS = {
  "side bar": {
    selector: 'iframe.webview.ready[src*="purpose=webviewView"]',
    background: "sideBar",
  },
  editor: { selector: 'iframe.webview.ready:not([src*="purpose="]):visible', background: "editor" },
};

/** Reads the panel by its roles and labels, as a screen reader would. */
export class SidePanel {
  readonly frame: FrameLocator;

  constructor(
    page: Page,
    private readonly place: keyof typeof WEBVIEWS = "side bar",
  ) {
    this.frame = page.frameLocator(WEBVIEWS[place].selector).frameLocator("#active-frame");
  }

  tab(name: TabName) {
    return this.frame.getByRole("tab", { name, exact: true });
  }

  /** A tab's contents. Those of the tabs behind it stay in the page, so search within this. */
  view(name: TabName) {
    return this.frame.getByRole("tabpanel", { name, exact: true });
  }

  /** Selects a tab, and gives its contents. */
  async show(name: TabName): Promise<Locator> {
    await this.tab(name).click();
    await this.view(name).waitFor();
    return this.view(name);
  }

  section(title: string) {
    return this.frame.getByRole("region", { name: title, exact: true });
  }

  get verdict() {
    return this.section("Verdict");
  }

  /** Waits until the run of `file` has ended and been checked. A new run opens on Overview. */
  async waitForRun(file: string) {
    const busy = this.frame.getByRole("button", { name: "Cancel" });
    await this.verdict.filter({ hasText: file, hasNot: busy }).waitFor({ timeout: 90_000 });
  }

  /** The values in view in the Tensor tab, row by row. */
  values() {
    return this.view("Tensor").getByRole("gridcell").allTextContents();
  }

  /** What axe rates as serious or critical, as "rule: element". */
  async seriousFaults(): Promise<string[]> {
    const body = await this.frame.locator("body").elementHandle();
    const frame = (await body!.ownerFrame())!;
    if (await frame.evaluate(() => !("axe" in window))) await frame.evaluate(axe.source);
    return frame.evaluate(async (background) => {
      // A webview is transparent, and axe cannot see what lies behind its frame.
      document.documentElement.style.background = `var(--vscode-${background}-background)`;
      const inPage = (window as unknown as { axe: typeof axe }).axe;
      const { violations } = await inPage.run(document, { resultTypes: ["violations"] });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    }, WEBVIEWS[this.place].background);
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
}
