import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, IMPORT, type Session } from "../session";

const SCRIPT = `${IMPORT}torch.manualSeed(42);
const noise = torch.rand([3], { device: "gpu" });
const half = { dtype: "float16", device: "gpu" } as const;
const [bias, left] = [torch.tensor([0.5], half), torch.tensor([[1, 2], [3, 300]], half)];
const fused = torch.addmm(bias, left, left);
let x = torch.zeros([1]);
for (let step = 0; step < 120; step++) {
  const next = x.add(2);
  x = next.sub(1);
}
console.log(fused.sub(fused).toList());
`;

export function opsSuite(session: Session) {
  const view = () => session.panel.view("Ops");
  const tree = () => view().getByRole("tree");
  const rows = () => view().getByRole("treeitem");
  const row = (label: string) =>
    rows().filter({ has: session.panel.frame.getByText(label, { exact: true }) });
  const labels = () => eventually(() => rows().locator(".outline-label").allTextContents());
  const marksOf = (label: string) =>
    row(label)
      .first()
      .getByRole("img")
      .evaluateAll((marks) => marks.flatMap((mark) => mark.ariaLabel!.split("\n")));
  const selected = () => view().getByRole("treeitem", { selected: true });
  const cursorLine = () => eventually(() => session.workbench.cursorLine());
  const values = () => eventually(() => session.panel.values());
  const header = () => session.panel.section("Op");

  async function showDetails() {
    const button = header().getByRole("button", { name: "Details" });
    if ((await button.getAttribute("aria-expanded")) === "false") await button.click();
  }

  beforeAll(() => session.run("outline.ts", SCRIPT));
  afterAll(() => session.workbench.command("View: Close All Editors"));

  test("ops are under their lines, with badges and verdicts, and a loop is folded", async () => {
    await session.panel.show("Ops");
    await labels().toEqual([
      'const noise = torch.rand([3], { device: "gpu" });',
      "rand",
      expect.stringContaining("const [bias, left]"),
      "2 views",
      "const fused = torch.addmm(bias, left, left);",
      "addmm",
      "let x = torch.zeros([1]);",
      "zeros",
      "120 iterations",
      "console.log(fused.sub(fused).toList());",
      "sub",
    ]);
    await eventually(() => marksOf("rand")).toContain("random draw");
    await eventually(() => marksOf("rand")).toContain("cpu: unchecked: random");
    await eventually(() => marksOf("addmm")).toContain("inf");
    await eventually(() => marksOf("addmm")).toContainEqual(expect.stringMatching(/: overflow$/));
    await eventually(() => marksOf("addmm")).toContain(
      "webgpu: repeats (only tests repeatability)",
    );
    await eventually(() => marksOf("sub")).toContain("NaN");
    await eventually(() => marksOf("120 iterations")).toContain("reference: 240 identical");
    await eventually(() => session.panel.seriousFaults()).toEqual([]);
  });

  test("a double click shows an op's result, and its arguments are a click away", async () => {
    await session.panel.show("Ops");
    await row("addmm").dblclick();
    await cursorLine().toBe(6);
    // 0.5 + 3·2 + 300² is above float16's 65,504.
    await values().toEqual(["7.5", "602.5", "903.5", "inf"]);
    await eventually(() => header().innerText()).toContain("torch.addmm(bias, left, left)");
    await header().getByRole("button", { name: "self", exact: true }).click();
    await values().toEqual(["0.5"]);
    await showDetails();
    await eventually(() => session.panel.facts("Op")).toMatchObject({
      op: "aten.addmm.default",
      self: "float16[1] gpu",
      reference: expect.stringMatching(/identical|rounding/),
    });
    await eventually(() => session.panel.seriousFaults()).toEqual([]);
  });

  test("a random op shows its generator's state before and after", async () => {
    await session.panel.show("Ops");
    await row("rand").click();
    await cursorLine().toBe(3);
    await tree().press("Enter");
    await showDetails();
    // A small draw moves Philox's offset on by 4.
    await eventually(() => session.panel.facts("Generator")).toMatchObject({
      before: expect.stringMatching(/Philox.*seed 42, offset 0$/),
      after: expect.stringMatching(/Philox.*seed 42, offset 4$/),
    });
  });

  test("the keyboard reaches any iteration, and the editor's cursor stays in it", async () => {
    await session.panel.show("Ops");
    await row("zeros").click();
    const steps = [
      ["ArrowDown", "ArrowRight", "iterations 100–119"],
      ["ArrowDown", "ArrowDown", "ArrowRight", "iteration 101"],
      ["ArrowDown", "ArrowDown", "ArrowRight", "add"],
    ];
    for (const step of steps) {
      for (const key of step.slice(0, -1)) await tree().press(key);
      await row(step.at(-1)!).waitFor();
    }
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await tree().press(key);
    await values().toEqual(["103"]);
    await cursorLine().toBe(9);
    await session.workbench.goToLine(10);
    await values().toEqual(["102"]);
  });

  test("a long list has only the rows in view, and scrolls to an op selected elsewhere", async () => {
    await session.panel.show("Ops");
    await view().getByRole("button", { name: "Unfold all" }).click();
    await tree().press("Home");
    await row("iteration 0").waitFor();
    await eventually(() => rows().count()).toBeLessThan(70);
    await session.workbench.goToLine(12);
    await eventually(() => selected().innerText()).toMatch(/^sub\s+float16\[2, 2\]/);
    await row("iteration 119").waitFor();
  });

  test("filters narrow the ops by text, dtype, device and verdict", async () => {
    await session.panel.show("Ops");
    const status = () => eventually(() => view().getByRole("status").innerText());
    const clear = () => view().getByRole("button", { name: "Clear filters" }).click();
    await view().getByLabel("Filter ops by text").fill("sub");
    await status().toBe("121 of 246 ops");
    await view().getByRole("button", { name: "More filters" }).click();
    await view().getByLabel("Filter by dtype").selectOption("float16");
    await labels().toEqual(["console.log(fused.sub(fused).toList());", "sub"]);
    await view().getByLabel("Filter by device").selectOption("cpu");
    await status().toBe("No op matches.");
    await clear();
    await view().getByLabel("Filter by verdict").selectOption("unchecked");
    await labels().toEqual([expect.stringContaining("const noise"), "rand"]);
    await clear();
    await row("120 iterations").waitFor();
  });
}
