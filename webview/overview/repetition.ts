/** A finding's message stands alone in the Problems view, so its chain and element repeat parts of it. */
import type { ChainLink, Finding } from "../../engine/protocol";
import { listText } from "../wording";

/** The chain, in which a step that the message has told is cut down to its op and its role. */
export function briefChain({ message, chain }: Pick<Finding, "message" | "chain">): ChainLink[] {
  const told = message.toLowerCase();
  return chain.map((link, position) => {
    if (!told.includes(link.message.toLowerCase())) return link;
    const op = /^`[^`]+`/.exec(link.message)?.[0];
    if (position === 0) return { ...link, message: op ? `starts at ${op}` : "starts here" };
    if (position < chain.length - 1)
      return { ...link, message: op ? `passes ${op}` : "passes here" };
    return { ...link, message: op ? `shows at ${op}` : "shows here" };
  });
}

export function tellsElement({ message, element }: Pick<Finding, "message" | "element">): boolean {
  if (!element) return false;
  return [listText(element.at), ...(element.inputs ?? [])].every((part) => message.includes(part));
}
