/** A message in which `backticks` mark code. Everything in it stays text. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]+)`/);
  return <>{parts.map((part, position) => (position % 2 === 1 ? <code>{part}</code> : part))}</>;
}
