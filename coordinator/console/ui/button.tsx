import { Check, Copy } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Button as AriaButton, type ButtonProps } from 'react-aria-components';

export type Variant = 'plain' | 'primary' | 'danger' | 'quiet';

export function Button({ variant = 'plain', ...rest }: ButtonProps & { variant?: Variant }): ReactNode {
  return <AriaButton className={`button ${variant}`} {...rest} />;
}

/** Text to take elsewhere, such as a command or a token, with a button that copies it. */
export function Copyable({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState<string>();
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP, so the text is left selected for Ctrl+C.
      if (code.current) getSelection()?.selectAllChildren(code.current);
    }
  }
  return (
    <div className="copyable">
      <code ref={code}>{text}</code>
      <Button onPress={() => void copy()}>
        {copied === text ? <Check /> : <Copy />} {copied === text ? 'Copied' : label}
      </Button>
    </div>
  );
}
