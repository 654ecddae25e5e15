import "./tensor.css";
import { Link } from "../controls/buttons";
import { Fact, Facts } from "../controls/facts";
import { Pending } from "../controls/pending";
import { useRequest } from "../use-request";
import { listText } from "../wording";
import { Values } from "./values";

interface TensorViewProps {
  value: number;
  /** The op that the tensor is shown under. */
  op: number;
  onSelectOp(index: number): void;
}

export function TensorView({ value, op, onSelectOp }: TensorViewProps) {
  const answer = useRequest("tensor", { value });
  if (!answer?.result) return <Pending answer={answer} />;
  const tensor = answer.result;
  const { producer, shape, missing } = tensor;
  const absence = shape.includes(0) ? "The tensor has no elements." : missing;
  return (
    <div class="stack">
      <Facts>
        {tensor.name && <Fact label="name">{tensor.name}</Fact>}
        <Fact label="dtype">{tensor.dtype}</Fact>
        <Fact label="device">
          {tensor.device}
          {tensor.computedOn && <span class="muted"> (computed on {tensor.computedOn})</span>}
        </Fact>
        <Fact label="shape">{listText(shape)}</Fact>
        <Fact label="strides">
          {listText(tensor.strides)}
          {tensor.offset !== 0 && `, offset ${tensor.offset}`}
          {!tensor.contiguous && <span class="muted"> (not contiguous)</span>}
        </Fact>
        {producer !== null && producer !== op && (
          <Fact label="made by">
            <Link onClick={() => onSelectOp(producer)}>op {producer}</Link>
          </Fact>
        )}
      </Facts>
      <dl class="statistics">
        {tensor.statistics.map(({ label, text }) => (
          <div>
            <Fact label={label}>{text}</Fact>
          </div>
        ))}
      </dl>
      {absence ? <p class="muted">{absence}</p> : <Values value={value} shape={shape} />}
    </div>
  );
}
