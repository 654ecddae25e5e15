import type { Session } from "../session";

export function shellSuite(_: Session) {}
