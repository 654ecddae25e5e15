/** A short index or shape, such as [0, 7, 7], which is hard to read across two lines. */
const SHORT_LIST = /(\[[\d, ]{1,24}\])/;

/** A message in which `backticks` mark code. Everything in it stays text. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]+)`/);
  return (
    <>{parts.map((part, position) => (position % 2 === 1 ? <code>{part}</code> : words(part)))}</>
  );
}

function words(text: string) {
  return text
    .split(SHORT_LIST)
    .map((part, position) => (position % 2 === 1 ? <span class="unbroken">{part}</span> : part));
}
