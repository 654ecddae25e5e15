import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { captureTensor, labelOf, type PausedFrame } from "../../extension/debugger/capture";
import { dtypeNames } from "../../kernels/dtype";
import { Debuggee } from "../support/debugpy";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();
const probe = path.join(__dirname, "..", "..", "engine", "python", "tensor_sleuth_probe");
let debuggee: Debuggee;

function pausedIn(script: string) {
  beforeAll(() => {
    debuggee = new Debuggee();
    return debuggee.launch(path.join(__dirname, "paused", script));
  });
  afterAll(() => debuggee.end());
}

async function capture(expression: string, frame: PausedFrame = debuggee) {
  const file = scratch.fresh(".safetensors");
  await captureTensor(frame, { expression, label: labelOf(expression), file, probe });
  return file;
}

/** As in a container: the file that the extension made is not there for the program. */
const withoutSharedFiles: PausedFrame = {
  evaluate(request) {
    const expression = request.expression.replace(".safetensors", ".absent");
    return debuggee.evaluate({ ...request, expression });
  },
  variables: (request) => debuggee.variables(request),
};

async function expectToHold(file: string, expected: string) {
  expect(await debuggee.show(`holds(${JSON.stringify(file)}, ${expected})`)).toBe("True");
}

function partsOf(file: string) {
  const bytes = fs.readFileSync(file);
  const dataStart = 8 + Number(bytes.readBigUInt64LE());
  return {
    header: JSON.parse(bytes.toString("utf8", 8, dataStart)),
    data: bytes.subarray(dataStart),
  };
}

describe("a program with PyTorch", () => {
  pausedIn("tensors.py");

  test.each(dtypeNames)("a transposed %s tensor keeps its bits", async (dtype) => {
    const expression = `grid.to(torch.${dtype}).mT`;
    await expectToHold(await capture(expression), expression);
  });

  test.each([
    "self.weight",
    "squares",
    "grid[1, 2, 3]",
    "grid[:, :0]",
    "grid[1, 1:, ::2]",
    "grid[0, 0].expand(3, 4)",
    "torch.tensor([2**63 - 1, -(2**63)])",
    "torch.tensor([torch.nan, -torch.inf, -0.0])",
    "torch.arange(9_000_000, dtype=torch.int32).reshape(-1, 2).T",
    "torch.arange(9_000_000, dtype=torch.int32).reshape(-1, 3)",
  ])("%s is copied as it is", async (expression) => {
    await expectToHold(await capture(expression), expression);
  });

  test.each([
    ["shadowed", "torch.ones(2)"],
    ['globals()["shadowed"]', "torch.zeros(1)"],
    ["self.__private", "torch.tensor([7])"],
    ["grid\n    .sum()  # é, \\ and 😀", "torch.tensor(276.0)"],
    ["torch.stack([squares[i] for i in (2, 0)])", "torch.tensor([9.0, 1.0])"],
    ["grid.to_sparse()", "grid"],
    ["grid[0].to_sparse_csr()", "grid[0]"],
    ["torch.tensor([1 + 2j]).conj()", "torch.tensor([[1.0, -2.0]])"],
    ["torch.tensor([1 + 2j]).conj().imag", "torch.tensor([-2.0])"],
    ["grid[0].to(torch.float8_e4m3fnuz)", "grid[0]"],
    ["torch.quantize_per_tensor(grid, 0.5, 3, torch.quint8)", "grid"],
    ["grid.numpy().T[::-1]", "grid.permute(2, 1, 0).flip(0)"],
    ["grid.numpy().astype('>f8')", "grid.double()"],
    ["grid.numpy() > 3", "grid > 3"],
    ["np.float16(1.5)", "torch.tensor(1.5).half()"],
    ["np.array([1 + 2j], '>c16')", "torch.tensor([[1.0, 2.0]]).double()"],
    ["np.matrix([[1.0, 2.0]])", "torch.tensor([[1.0, 2.0]]).double()"],
    ["np.arange(9_000_000, dtype='>i4')", "torch.arange(9_000_000, dtype=torch.int32)"],
  ])("%j is copied as %s", async (expression, expected) => {
    await expectToHold(await capture(expression), expected);
  });

  test("the file says what the copy no longer shows", async () => {
    const { header } = partsOf(await capture("squares.expand(2, 3)[:, 1:]"));
    expect(header["__metadata__"]).toEqual({
      type: "torch.Tensor",
      device: "cpu",
      strides: "[0, 1]",
      "storage offset": "1",
      contiguous: "no",
      requires_grad: "yes",
      grad_fn: "SliceBackward0",
    });
  });

  test.each([
    ["grid.to('meta')", "is on the meta device: float32 [2, 3, 4], with no values"],
    ["fake", "is a fake tensor"],
    ["freed", "has had its storage freed"],
    ["torch.nn.LazyLinear(2).weight", "until its lazy module has run"],
    ["torch.nested.nested_tensor([grid[0], grid[0, :1]])", "is a nested tensor"],
    ["torch.sparse_coo_tensor([[0]], [1.0], [2**30])", "would take 4,096 MB as a dense tensor"],
    ["grid[0, 0, 0].expand(2**30, 2**30)", "and the disk has"],
    ["np.array([None])", "has the dtype object"],
    ["self.weight.grad", "`self.weight.grad` is None, not a tensor"],
    ["self", "is of type Model, not a tensor. Inspect one of its parameters"],
    ["[grid]", "is of type list, not a tensor. Inspect one of its items"],
    ["absent", "raised NameError: name 'absent' is not defined. Step past its assignment"],
    ["grid[5]", "raised IndexError"],
    ["grid = 1", "is not a Python expression"],
    ["__import__('sys').exit(3)", "raised SystemExit: 3"],
  ])("%s is refused", async (expression, message) => {
    await expect(capture(expression)).rejects.toThrow(message);
  });

  test("a program elsewhere sends up to 64 MB through the protocol", async () => {
    const largest = "torch.arange(2**24, dtype=torch.int32)";
    await expectToHold(await capture(largest, withoutSharedFiles), largest);
    await expect(capture("torch.zeros(2**24 + 1)", withoutSharedFiles)).rejects.toThrow(
      "takes 65 MB, and a program that does not share the editor's files can send 64 MB",
    );
  });

  test("the expression is evaluated once, on either route", async () => {
    await capture("counted()");
    expect(await debuggee.show("len(calls)")).toBe("1");
    await capture("counted()", withoutSharedFiles);
    expect(await debuggee.show("len(calls)")).toBe("2");
  });

  test("variables and generators stay as they were", async () => {
    const state = "hash((*dir(), *globals(), id(squares), squares._version, generator_states()))";
    const before = await debuggee.show(state);
    await capture("(squares := (fresh := torch.rand(2) * np.random.rand() * random.random()))");
    expect(await debuggee.show(state)).toBe(before);
    expect(await debuggee.show("torch.is_grad_enabled()")).toBe("True");
  });

  // These two go on to the script's later pauses.
  test("the backward pass is unharmed, and the program's modes see none of our ops", async () => {
    await debuggee.resume();
    expect(await debuggee.show("model.weight.grad.tolist()")).toBe("[2.0, 4.0, 6.0]");
    const opCount = await debuggee.show("len(OpLog.ops)");
    const { data } = partsOf(await capture("model.weight"));
    expect(await debuggee.show("len(OpLog.ops)")).toBe(opCount);
    expect(data).toEqual(Buffer.from(Float32Array.of(1, 2, 3).buffer));
  });

  test("inside vmap and grad, the batch dimensions come first", async () => {
    await debuggee.resume();
    const { header, data } = partsOf(await capture("column"));
    expect(header.column.shape).toEqual([4, 3, 2]);
    const permuted = Float32Array.from({ length: 24 }, (_, index) => {
      const [outer, inner, row] = [Math.floor(index / 6), Math.floor(index / 2) % 3, index % 2];
      return row * 12 + inner * 4 + outer;
    });
    expect(data).toEqual(Buffer.from(permuted.buffer));
  });
});

describe("a program with only NumPy", () => {
  pausedIn("arrays.py");

  test("a big-endian array in Fortran order comes out little-endian, by rows", async () => {
    const { header, data } = partsOf(await capture("array"));
    expect(header.array).toEqual({ dtype: "I16", shape: [2, 3], data_offsets: [0, 12] });
    expect(header["__metadata__"]).toMatchObject({ "strides in bytes": "[2, 4]" });
    expect(data).toEqual(Buffer.from(Int16Array.of(1, 2, 3, 4, 5, -6).buffer));
  });
});
