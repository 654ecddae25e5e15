import type { Diff } from "../../engine/protocol";
import { listText, roughly } from "../wording";

export function WorstElement({ diff: { worst, differing, dtype } }: { diff: Diff }) {
  if (!worst) return null;
  // Messages to the panel are JSON, in which an infinite distance arrives as null.
  const distance = (ulps: number | null) =>
    worst.reference === null ? "–" : roughly(ulps ?? Infinity);
  const rows = [
    { label: "A", text: worst.a, ulps: worst.ulpsA },
    { label: "B", text: worst.b, ulps: worst.ulpsB },
  ];
  return (
    <table class="worst-element" aria-label="Worst element">
      <thead>
        <tr>
          <th
            colSpan={2}
            title={differing === 0 ? "Furthest from the reference" : "Where A and B differ most"}
          >
            Worst element <span class="code">{listText(worst.coordinates)}</span>
          </th>
          <th title={`Distance from the reference, in ${dtype}'s units in the last place`}>
            ULPs off
          </th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ label, text, ulps }) => (
          <tr>
            <th scope="row">{label}</th>
            <td class="code">{text}</td>
            <td class="code">{distance(ulps)}</td>
          </tr>
        ))}
        <tr>
          <th scope="row">reference</th>
          <td class="code" colSpan={2}>
            {worst.reference ?? "none for this op"}
          </td>
        </tr>
      </tbody>
    </table>
  );
}
