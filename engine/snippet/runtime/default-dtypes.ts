import type { DefaultFloatDtype, DefaultIntDtype } from "../api/types";

/** The dtypes that numbers and bigints give where none is named. */
export const defaultDtypes: { float: DefaultFloatDtype; int: DefaultIntDtype } = {
  float: "float32",
  int: "int64",
};
