/** Stands where an answer will be, or says why there is none. */
export function Pending({ answer }: { answer: { failure: string | null } | null }) {
  if (!answer?.failure) return <p class="stack muted">Loading…</p>;
  return (
    <p class="stack verbatim" role="alert">
      {answer.failure}
    </p>
  );
}
