import type { Alias, OpLink, TensorDetail } from "../../engine/protocol";
import { LineLink, Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";
import { useNavigation } from "../navigation";
import { listText, numberText, tensorText } from "../wording";

/** How a tensor of the run lies in memory, and the ops on either side of it. */
export function StorageFacts({ detail }: { detail: TensorDetail }) {
  const { madeBy, readBy, aliases } = detail;
  return (
    <Facts>
      <Fact label="made by">{madeBy ? <OpItem op={madeBy} /> : "no recorded op"}</Fact>
      <Fact label="read by">
        {readBy.length === 0 && "no op"}
        {readBy.map((op) => (
          <OpItem op={op} />
        ))}
        <More count={detail.readByCount - readBy.length} />
      </Fact>
      {detail.computedOn && <Fact label="computed on">{detail.computedOn}</Fact>}
      <Fact label="strides">
        {listText(detail.strides)}
        {detail.offset !== 0 && `, offset ${detail.offset}`}
      </Fact>
      <Fact label="contiguous">{detail.contiguous ? "yes" : "no"}</Fact>
      <Fact label="bytes">{numberText(detail.byteLength)}</Fact>
      <Fact label="aliases">
        {aliases.length === 0 && "none"}
        {aliases.map((alias) => (
          <AliasItem alias={alias} />
        ))}
        <More count={detail.aliasCount - aliases.length} />
      </Fact>
    </Facts>
  );
}

function OpItem({ op }: { op: OpLink }) {
  const navigation = useNavigation();
  return (
    <div>
      <Link onClick={() => navigation?.selectOp(op.index)}>{op.name}</Link>
      {op.line !== null && ", "}
      <LineLink at={op} />
    </div>
  );
}

function AliasItem({ alias }: { alias: Alias }) {
  const navigation = useNavigation();
  const open = () => {
    navigation?.selectOp(alias.op);
    navigation?.selectTensor({
      tensor: { kind: "value", value: alias.value },
      label: alias.name ?? `alias at op ${alias.op}`,
    });
  };
  return (
    <div>
      <Link onClick={open}>{tensorText(alias)}</Link>
    </div>
  );
}

function More({ count }: { count: number }) {
  return count > 0 ? <div class="muted">and {numberText(count)} more</div> : null;
}
