import type { OpPlace } from "../protocol";
import type { Op } from "../trace/trace";

export function placeOf({ index, name, site }: Op): OpPlace {
  return { index, name, file: site.file, line: site.line };
}
