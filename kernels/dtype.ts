export type DtypeKind = "bool" | "int" | "float";

interface DtypeInfo {
  kind: DtypeKind;
  bytes: 1 | 2 | 4 | 8;
  signed: boolean;
  /** What arithmetic on this dtype is done in. */
  compute: ComputeDtype;
}

/** The dtypes that kernels do arithmetic in. All others are only stored and cast. */
export type ComputeDtype = "bool" | "int32" | "uint32" | "int64" | "uint64" | "float32" | "float64";

export const dtypes = {
  bool: { kind: "bool", bytes: 1, signed: false, compute: "bool" },
  uint8: { kind: "int", bytes: 1, signed: false, compute: "int32" },
  int8: { kind: "int", bytes: 1, signed: true, compute: "int32" },
  uint16: { kind: "int", bytes: 2, signed: false, compute: "int32" },
  int16: { kind: "int", bytes: 2, signed: true, compute: "int32" },
  uint32: { kind: "int", bytes: 4, signed: false, compute: "uint32" },
  int32: { kind: "int", bytes: 4, signed: true, compute: "int32" },
  uint64: { kind: "int", bytes: 8, signed: false, compute: "uint64" },
  int64: { kind: "int", bytes: 8, signed: true, compute: "int64" },
  float8_e4m3fn: { kind: "float", bytes: 1, signed: true, compute: "float32" },
  float8_e5m2: { kind: "float", bytes: 1, signed: true, compute: "float32" },
  float16: { kind: "float", bytes: 2, signed: true, compute: "float32" },
  bfloat16: { kind: "float", bytes: 2, signed: true, compute: "float32" },
  float32: { kind: "float", bytes: 4, signed: true, compute: "float32" },
  float64: { kind: "float", bytes: 8, signed: true, compute: "float64" },
} as const satisfies Record<string, DtypeInfo>;

export type Dtype = keyof typeof dtypes;

export type FloatDtype = {
  [D in Dtype]: (typeof dtypes)[D]["kind"] extends "float" ? D : never;
}[Dtype];

export const dtypeNames = Object.keys(dtypes) as Dtype[];

export function isDtype(name: string): name is Dtype {
  return Object.hasOwn(dtypes, name);
}

export function isFloat(name: string): name is FloatDtype {
  return isDtype(name) && dtypes[name].kind === "float";
}

/** The least and greatest value of an integer or bool dtype. */
export function integerRange(dtype: Dtype): { min: bigint; max: bigint } {
  const { kind, bytes, signed } = dtypes[dtype];
  if (kind === "bool") return { min: 0n, max: 1n };
  const valueBits = BigInt(bytes * 8 - (signed ? 1 : 0));
  return { min: signed ? -(1n << valueBits) : 0n, max: (1n << valueBits) - 1n };
}
