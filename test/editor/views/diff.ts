import fs from "node:fs";
import path from "node:path";
import type { Locator } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import { eventually, IMPORT, type Session } from "../session";

const FILE = "diff-view.ts";
/**
 * The first `addmm` is that of examples/addmm-half.ts. In the second, (1 + 2^-12)^2 is
 * 1 + 2^-11 + 2^-24: float32 drops the last term, and the bias cancels the rest.
 */
const SCRIPT = `${IMPORT}const half = { dtype: "float16", device: "gpu" } as const;
const bias = torch.tensor([-7.2227], half);
const left = torch.tensor([[0.7109, -4.8516], [-0.6484, 2.6719]], half);
const right = torch.tensor([[-3.6816, -7.9023, -3.7266], [1.0547, 4.1719, -1.1328]], half);
const fused = torch.addmm(bias, left, right);
const split = left.mm(right).add(bias);
torch.tensor([300], half).square();
const x = torch.tensor([[2], [1 + 2 ** -12]]);
torch.addmm(torch.tensor([0, -1 - 2 ** -11]), x, x.transpose(0, 1));
`;

/** Walks the chart by keyboard to the first op of a line with this name. */
async function selectOp(view: Locator, name: string, line: number) {
  const chart = view.getByRole("slider", { name: /^Op,/ });
  const head = view.locator(".diff-head");
  const last = Number(await chart.getAttribute("aria-valuemax"));
  for (let op = 0; op <= last; op++) {
    await chart.press(op === 0 ? "Home" : "ArrowRight");
    await head.getByText(`op ${op}`, { exact: true }).waitFor();
    if ((await head.textContent()) === `${name}op ${op}line ${line}`) return chart;
  }
  throw new Error(`Line ${line} has no ${name}.`);
}

function worstElement(view: Locator) {
  const rows = view.locator(".diff-worst tbody").first().locator("tr");
  return rows.evaluateAll((all) =>
    all.map((row) => [...row.children].map((cell) => cell.textContent?.trim())),
  );
}

export function diffSuite(session: Session) {
  let view: Locator;
  const sentence = () => eventually(() => view.locator(".diff-summary").innerText());
  const map = (name: string) => view.getByRole("group", { name, exact: true });
  const atCursor = (name: string) =>
    eventually(() => map(name).locator(".diff-map-head .code").innerText());

  afterAll(async () => {
    await session.workbench.command("View: Close All Editors");
    fs.rmSync(path.join(session.folder, FILE), { force: true });
  });

  test("a CPU/GPU diff gives distances from the reference in ULPs", async () => {
    await session.run(FILE, SCRIPT);
    view = await session.panel.show("Diff");
    const chart = await selectOp(view, "addmm", 6);
    await sentence().toBe("A and B agree in all 6 elements.");
    await eventually(() => view.locator(".diff-names").innerText()).toContain("webgpu");
    expect(await map("A − B").count()).toBe(0);
    // The reference is exact arithmetic on the float16 inputs. A ULP between 8 and 16 is 2^-7.
    await eventually(() => worstElement(view)).toEqual([
      ["[0, 0]"],
      ["A", "-14.953125", "0.49 ULPs off"],
      ["B", "-14.953125", "0.49 ULPs off"],
      ["reference", "-14.956954956054688"],
    ]);
    expect(await chart.getAttribute("aria-valuetext")).toContain("recorded added 0.49");
  });

  test("an overflow that both sides share is explained", async () => {
    await selectOp(view, "pow", 8);
    await eventually(() => worstElement(view)).toEqual([
      ["[0]"],
      ["A", "inf", "overflowed"],
      ["B", "inf", "overflowed"],
      ["reference", "90000"],
    ]);
    expect(await view.innerText()).toContain("Both overflow in 1 element");
  });

  test("the maps show the element in which the chosen sides differ", async () => {
    const chart = view.getByRole("slider", { name: /^Op,/ });
    const { width } = (await chart.boundingBox())!;
    await chart.click({ position: { x: width - 2, y: 30 } });
    await view.locator(".diff-head").getByText("line 10").waitFor();
    await view.getByLabel("Side A").selectOption("cpu");
    await view.getByLabel("Side B").selectOption("reference");
    await sentence().toMatch(/^1 of 4 elements differs, by 5.96e-8 .* B is nearer the reference/);
    const [heading, a, , reference] = await worstElement(view);
    expect(heading).toEqual(["[1, 1] differs by 5.96e-8"]);
    expect(a).toEqual(["A", "0", `${(2 ** 23).toExponential(2)} ULPs off`]);
    expect(Number(reference[1])).toBe(2 ** -24);
    await atCursor("A − B").toBe(String(-(2 ** -24)));

    await map("A − B").getByRole("grid").press("ArrowLeft");
    await atCursor("A − B").toBe("0");

    await view.getByLabel("Measure of the difference").selectOption("relative");
    await map("A").getByRole("grid").press("Control+Home");
    await atCursor("B").toBe("4");
    await view.getByRole("button", { name: "[1, 1]" }).click();
    await atCursor("A − B, relative").toBe("-1");
    expect(await session.panel.seriousFaults()).toEqual([]);
  });

  test("any two tensors are compared, with the tolerance that passes", async () => {
    const inTensorTab = async (name: string, line: number, button: RegExp) => {
      await session.panel.show("Diff");
      await selectOp(view, name, line);
      const tensor = await session.panel.show("Tensor");
      await tensor
        .getByText(name === "addmm" ? "fused" : "split")
        .first()
        .waitFor();
      await tensor.getByRole("button", { name: button }).click();
    };
    await inTensorTab("addmm", 6, /^Select for compare/);
    await inTensorTab("add", 7, /^Compare with selected/);
    // In PyTorch, one element is -2.017578125 when fused and -2.015625 when split.
    await sentence().toBe("1 of 6 elements differs, by 0.00195 (1 ULP).");
    await view.getByRole("button", { name: "Fit the picture" }).click();
    await atCursor("A").toBe("-2.017578125");
    await atCursor("B").toBe("-2.015625");
    expect(await view.locator(".diff-tolerance").innerText()).toMatch(
      /The default passes:\s+torch.testing.assertClose\(a, b, { rtol: 0.001, atol: 1e-5 }\)/,
    );
    await view.getByRole("button", { name: "Back to the lanes" }).click();
    await view.getByLabel("Side A").waitFor();
  });
}
