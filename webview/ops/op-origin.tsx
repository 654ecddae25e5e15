import type { OpDetail } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { Fact } from "../controls/facts";

/** Facts on where an op came from, beyond the user's line. */
export function OpOrigin({ op, onSelectOp }: { op: OpDetail; onSelectOp(index: number): void }) {
  const { module, library, backward } = op;
  const forward = backward?.forward ?? null;
  return (
    <>
      {module && (
        <Fact label="module">
          {module.path ? `${module.path} (${module.class})` : module.class}
        </Fact>
      )}
      {library && (
        <Fact label="library">{`${library.file}:${library.line} in ${library.function}`}</Fact>
      )}
      {backward && (
        <Fact label="backward">
          {backward.node}{" "}
          {forward !== null && <Link onClick={() => onSelectOp(forward)}>of op {forward}</Link>}
        </Fact>
      )}
      {op.autocast && <Fact label="inserted by">autocast</Fact>}
    </>
  );
}
