import { bytesText, type ConversionRow } from "../../engine/protocol";
import { LineLink, Link } from "../controls/buttons";
import { ToneIcon } from "../controls/callout";
import { useNavigation } from "../navigation";
import { useRequest } from "../use-request";
import { numberText, shortOpName } from "../wording";
import { lossText } from "./loss-text";

interface ConversionItemProps {
  row: ConversionRow;
  /** Whether the loss is that of all its line's casts, or of the last alone. */
  everyTime: boolean;
  /** Puts off measuring the loss, which would hold up a run or a picture. */
  waits?: boolean;
}

/** Such as "float32 → float16", or "cpu → gpu" for a transfer. */
function changeText({ from, to }: ConversionRow): string {
  const changing = (["dtype", "device"] as const).filter((key) => from[key] !== to[key]);
  return [from, to].map((side) => changing.map((key) => side[key]).join(" ")).join(" → ");
}

export function ConversionItem({ row, everyTime, waits }: ConversionItemProps) {
  const navigation = useNavigation();
  const { op, position, from, to, count } = row;
  const answer = useRequest("loss", waits ? null : { op, position, everyTime });
  const loss = answer?.result;
  const select = () => {
    navigation?.selectOp(op);
    navigation?.show("tensor");
  };
  const times = everyTime ? `${numberText(count)} times` : `last of ${numberText(count)}`;
  const notes = [
    row.name && `of ${row.name}`,
    count > 1 && times,
    everyTime && from.device !== to.device && `${bytesText(row.bytes)} moved`,
  ];
  return (
    <li class="conversion">
      <p class="conversion-head">
        <span class="conversion-change">{changeText(row)}</span>{" "}
        <span class="conversion-reason">{row.reason}</span>
      </p>
      <p class="muted" title={row.source ?? undefined}>
        <LineLink at={row} />
        {row.line !== null && " · "}
        <Link onClick={select}>{shortOpName(row.opName)}</Link>
        {notes.map((note, i) => note && `${i === 0 ? "" : " ·"} ${note}`)}
      </p>
      <p class={loss?.changed ? "conversion-loss" : "conversion-loss muted"}>
        {loss && loss.overflowed + loss.flushed > 0 && <ToneIcon tone="warning" />}
        {loss
          ? lossText(loss)
          : (answer?.failure ?? (waits ? "Measured when the script ends." : "Measuring…"))}
      </p>
    </li>
  );
}
