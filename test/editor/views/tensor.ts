import fs from "node:fs";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { eventually, IMPORT, type Session } from "../session";

/** Above 2^53, where a float64 would lose the last digits. */
const BASE = 2n ** 60n;
const COUNTING = `${IMPORT}const flat = torch.arange(3 * 200 * 300).add(2n ** 60n);
flat.view([3, 200, 300]);`;
const countAt = (plane: number, row: number, column: number) =>
  BASE + BigInt(plane * 60_000 + row * 300 + column);

/** 0 / 0 at element 200,000, which is [333, 200], and x / 0 at 300,000, which is [500, 0]. */
const POLES = `${IMPORT}const x = torch.arange(600 * 600).view([600, 600]).sub(200_000);
x.div(x.mul(x.sub(100_000)));`;

export function tensorSuite(session: Session) {
  const inspector = () => session.panel.section("Inspector");
  const control = (label: string) => inspector().getByLabel(label, { exact: true });
  const grid = () => inspector().getByRole("grid");
  const facts = () => eventually(() => session.panel.facts("Inspector"));
  const valueAtCursor = () =>
    eventually(() => grid().getByRole("gridcell", { selected: true }).innerText());
  const values = () => eventually(() => grid().getByRole("gridcell").allInnerTexts());
  const cursor = () =>
    eventually(() =>
      inspector()
        .getByRole("spinbutton")
        .evaluateAll((fields: HTMLInputElement[]) => fields.map((field) => field.valueAsNumber)),
    );

  async function slice(text: string) {
    await control("Slice").fill(text);
    await control("Slice").press("Enter");
  }

  /** The middle of the heat map's pixels of one colour, as shares of its height and width. */
  function placeOfColour(colour: number[]) {
    return inspector()
      .locator("canvas")
      .evaluate((canvas: HTMLCanvasElement, wanted) => {
        const { width, height } = canvas;
        const { data } = canvas.getContext("2d")!.getImageData(0, 0, width, height);
        const pixels = Array.from({ length: width * height }, (_, pixel) => pixel).filter((pixel) =>
          wanted.every((level, channel) => data[4 * pixel + channel] === level),
        );
        const mean = (of: (pixel: number) => number) =>
          pixels.reduce((sum, pixel) => sum + of(pixel), 0) / pixels.length;
        return [mean((pixel) => pixel / width) / height, mean((pixel) => pixel % width) / width];
      }, colour);
  }

  afterAll(() => session.workbench.command("View: Close All Editors"));

  test("a tensor has its type, layout and statistics", async () => {
    await session.run("counting.ts", COUNTING);
    await session.panel.show("Tensor");
    await facts().toMatchObject({
      dtype: "int64",
      shape: "[3, 200, 300]",
      device: "cpu",
      strides: "[60000, 300, 1]",
      contiguous: "yes",
      bytes: "1,440,000",
      "made by": "view, line 3",
      aliases: expect.stringContaining("int64[180000]"),
      min: String(BASE),
      max: String(countAt(2, 199, 299)),
    });
    await inspector().getByRole("img", { name: "from 2^60 up to 2^61" }).waitFor();
  });

  test("every element of a large tensor is in reach, also by keyboard", async () => {
    for (const [dimension, index] of [2, 150, 7].entries()) {
      await control(`Index in dimension ${dimension}`).fill(String(index));
    }
    await inspector().getByRole("application").press("Enter");
    await valueAtCursor().toBe(String(countAt(2, 150, 7)));
    await session.editor.page.keyboard.press("End");
    await session.editor.page.keyboard.press("ArrowDown");
    await valueAtCursor().toBe(String(countAt(2, 151, 299)));
    await control("Slide dimension 0").press("ArrowLeft");
    await valueAtCursor().toBe(String(countAt(1, 151, 299)));
  });

  test("the cursor and the zoom stay while the panel is hidden", async () => {
    const { page } = session.editor;
    await session.workbench.command("View: Show Explorer");
    await page.locator(".explorer-folders-view").waitFor();
    await page.locator(".activitybar").getByRole("tab", { name: "Tensor Sleuth" }).click();
    await valueAtCursor().toBe(String(countAt(1, 151, 299)));
  });

  test("a slice is read as NumPy reads it, and can be copied and saved", async () => {
    await slice("0, 200");
    await eventually(() => inspector().getByRole("alert").innerText()).toBe(
      "Index 200 is outside dimension 1, whose size is 200.",
    );
    await slice("::-1, -1, 5");
    const expected = [2, 1, 0].map((plane) => countAt(plane, 199, 5));
    await values().toEqual(expected.map(String));

    await control("Copy slice").click();
    await eventually(() => session.editor.page.evaluate(() => navigator.clipboard.readText())).toBe(
      `[${expected.join(", ")}]`,
    );

    const file = path.join(session.folder, "column.npy");
    await control("Save slice as .npy or .safetensors").click();
    await session.workbench.answerFileDialog("Save Slice", file);
    const data = Buffer.from(BigInt64Array.from(expected).buffer);
    await eventually(
      () => fs.existsSync(file) && fs.readFileSync(file).subarray(-data.length),
    ).toEqual(data);
    fs.rmSync(file);
  });

  test("any dimension can be an axis", async () => {
    await slice("1, 4, :2");
    await control("Dimension of the rows").selectOption("dim 0");
    await values().toEqual([0, 1, 2].map((plane) => String(countAt(plane, 4, 0))));
  });

  test("a tensor that was set aside can be compared with its alias", async () => {
    await control("Select for compare").click();
    await inspector().getByRole("button", { name: "int64[180000]" }).click();
    await facts().toMatchObject({ shape: "[180000]", "made by": "add, line 2" });
    await inspector().getByRole("button", { name: "Compare with selected" }).click();
    await session.panel.view("Diff").getByText("[3, 200, 300]").first().waitFor();
  });

  test("one NaN and one infinity show in a shrunken picture, and can be jumped to", async () => {
    await session.run("poles.ts", POLES);
    await session.panel.show("Tensor");
    const [pink, violet] = [
      [0xff, 0x5f, 0xb0],
      [0xc9, 0xa7, 0xff],
    ];
    const near = (...cells: number[]) => cells.map((cell) => expect.closeTo(cell / 600, 1));
    await eventually(() => placeOfColour(pink)).toEqual(near(333, 200));
    await eventually(() => placeOfColour(violet)).toEqual(near(500, 0));

    await inspector().getByRole("application").press("Control+Home");
    await cursor().toEqual([0, 0]);
    await control("Next NaN or infinity").click();
    await cursor().toEqual([333, 200]);
    await eventually(() => control("Value").innerText()).toBe("NaN");
    await inspector().getByRole("application").press("n");
    await cursor().toEqual([500, 0]);
    await facts().toMatchObject({ sign: "0", exponent: "11111111", mantissa: "0".repeat(23) });
    await control("Show values").click();
    await valueAtCursor().toBe("inf");
  });
}
