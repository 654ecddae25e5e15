import { useEffect, useState } from "preact/hooks";

function isDark(): boolean {
  return !document.body.matches(".vscode-light, .vscode-high-contrast-light");
}

/** For a canvas, which style sheets do not reach. */
export function useDarkTheme(): boolean {
  const [dark, setDark] = useState(isDark);
  useEffect(() => {
    const observer = new MutationObserver(() => setDark(isDark()));
    observer.observe(document.body, { attributeFilter: ["class"] });
    return () => observer.disconnect();
  }, []);
  return dark;
}
