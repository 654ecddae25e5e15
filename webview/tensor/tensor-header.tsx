import type { Slice } from "../../engine/protocol";
import { Link } from "../controls/buttons";
import { send } from "../host";
import { type NamedTensor, useNavigation } from "../navigation";
import { listText } from "../wording";
import { same } from "./same";
import { ToolButton } from "./tool-button";

interface TensorHeaderProps {
  named: NamedTensor;
  dtype: string;
  shape: readonly number[];
  device?: string;
  /** Null where there are no values to copy, save or compare. */
  slice: Slice | null;
}

export function TensorHeader({ named, dtype, shape, device, slice }: TensorHeaderProps) {
  const { tensor, label } = named;
  const navigation = useNavigation();
  const pinned = navigation?.pinned;
  const isPinned = same(pinned?.tensor, tensor);
  const action = (type: "copySlice" | "saveSlice") => () =>
    slice && send({ type, tensor, slice, name: label });
  return (
    <div>
      <div class="tensor-title">
        <h2 class="clipped" title={label}>
          {label}
        </h2>
        <ToolButton
          label="Copy slice"
          icon="copy"
          disabled={!slice}
          onClick={action("copySlice")}
        />
        <ToolButton
          label="Save slice as .npy or .safetensors"
          icon="save"
          disabled={!slice}
          onClick={action("saveSlice")}
        />
        {navigation && (
          <ToolButton
            label="Select for compare"
            icon={isPinned ? "pinned" : "pin"}
            pressed={isPinned}
            disabled={!slice && !isPinned}
            onClick={() => navigation.pin(isPinned ? null : named)}
          />
        )}
      </div>
      <dl class="tensor-type code">
        {Object.entries({ dtype, shape: listText(shape), device }).map(
          ([name, text]) =>
            text && (
              <div title={name}>
                <dt>{name}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
      {isPinned && <p class="muted small">Now open another tensor to compare it with.</p>}
      {navigation && pinned && !isPinned && slice && (
        <p class="small">
          <Link
            onClick={() => {
              navigation.compare(pinned, named);
              navigation.show("diff");
            }}
          >
            Compare with selected: {pinned.label}
          </Link>
        </p>
      )}
    </div>
  );
}
