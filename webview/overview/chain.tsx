import type { ChainLink } from "../../engine/protocol";
import { LineLink } from "../controls/buttons";
import { Prose } from "../controls/prose";

interface SelectsOp {
  onSelectOp(index: number): void;
}

/** Goes to the line, and selects its op. */
export function PlaceLink({
  place,
  onSelectOp,
}: SelectsOp & { place: Omit<ChainLink, "message"> }) {
  return <LineLink at={place} onFollow={() => place.op !== null && onSelectOp(place.op)} />;
}

export function Chain({
  label,
  links,
  onSelectOp,
}: SelectsOp & { label: string; links: ChainLink[] }) {
  if (links.length === 0) return null;
  return (
    <ol class="chain" aria-label={label}>
      {links.map((link) => (
        <li>
          <PlaceLink place={link} onSelectOp={onSelectOp} /> <Prose text={link.message} />
        </li>
      ))}
    </ol>
  );
}
