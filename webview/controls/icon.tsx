/** A codicon. It only decorates: the text beside it, or its parent's label, carries the meaning. */
export function Icon({ name }: { name: string }) {
  return <span class={`codicon codicon-${name}`} aria-hidden="true" />;
}
