import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually, IMPORT, type Session } from "../session";

const SCRIPT = `${IMPORT}const x = torch.tensor([2049, 70000, 1e-9, 0.5]);
const onGpu = x.to("gpu");
const narrow = onGpu.half();
const wide = narrow.add(torch.zeros([256, 4], { device: "gpu" }));
wide.amax(0);
`;

/** Above 2,048 float16 has only even numbers. It ends at 65,504, and starts near 6e-8. */
const STEPS = [
  /^cpu → gpu asked for\s+line 3 .*\s+Nothing lost\.$/,
  /^float32 → float16 asked for\s+line 4 .*\s+3 of 4 elements changed, 1 overflowed, 1 flushed to zero, largest other error 1\.$/,
  /^float16 → float32 promoted\s+line 5 · add\s+Nothing lost\.$/,
].map((pattern) => expect.stringMatching(pattern));

export function devicesSuite(session: Session) {
  const items = (title: string) =>
    eventually(() => session.panel.section(title).getByRole("listitem").allInnerTexts());

  beforeAll(() => session.run("casts.ts", SCRIPT));
  afterAll(() => session.workbench.command("View: Close All Editors"));

  test("a tensor's history has each cast and transfer, with its reason and its loss", async () => {
    const ops = await session.panel.show("Ops");
    await ops.getByText("amax", { exact: true }).dblclick();
    await items("Cast history").toEqual(STEPS);
    await session.panel.section("Cast history").getByRole("button", { name: "line 4" }).click();
    await eventually(() => session.workbench.cursorLine()).toBe(4);
  });

  test("each device has its dtypes and limits, and the run its casts by line", async () => {
    await session.panel.show("Devices");
    await items("Casts and transfers").toEqual(STEPS);
    await session.panel.section("Casts and transfers").getByText("16 B moved").waitFor();
    await session.panel.section("Device gpu").getByText("Limits").click();
    await eventually(() => session.panel.facts("Device gpu")).toMatchObject({
      float32: "4 tensors",
      float16: "1 tensor",
      "largest buffer": expect.stringMatching(/^[\d.]+ [MGT]iB$/),
    });
    await eventually(() => session.panel.seriousFaults()).toEqual([]);
  });

  test("the memory chart names its peak, and leads to an op by keyboard", async () => {
    await session.panel.show("Devices");
    const gpu = session.panel.section("Device gpu");
    // Two float32 tensors of 1,024 elements, and 4 float16 elements.
    await eventually(() => gpu.locator("figcaption").innerText()).toBe("Peak 8 KiB at add, line 5");
    const chart = gpu.getByRole("slider");
    await chart.press("Home");
    await chart.press("ArrowRight");
    await eventually(() => chart.getAttribute("aria-valuetext")).toBe("16 B at _to_copy, line 3");
    await chart.press("ArrowRight");
    await eventually(() => chart.getAttribute("aria-valuetext")).toBe("24 B at _to_copy, line 4");
    await chart.press("Enter");
    const selected = session.panel.view("Ops").getByRole("treeitem", { selected: true });
    await eventually(() => selected.innerText()).toMatch(/^_to_copy\s+float16\[4\]/);
  });
}
