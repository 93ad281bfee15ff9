import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  Text,
  UNSTABLE_Toast as Toast,
  UNSTABLE_ToastContent as ToastContent,
  UNSTABLE_ToastQueue as ToastQueue,
  UNSTABLE_ToastRegion as ToastRegion,
} from 'react-aria-components';
import { SECOND } from '../../../shared/clock.js';
import { messageOf } from '../../../shared/coded-error.js';
import type { Tone } from './badge.js';
import { Button } from './button.js';

const queue = new ToastQueue<{ text: string; tone: Tone }>({ maxVisibleToasts: 3 });

/** Says that something was done. */
export function toast(text: string): void {
  queue.add({ text, tone: 'good' }, { timeout: 5 * SECOND });
}

/** For the `onError` of an action that has no form to show it. It stays until it is dismissed. */
export function toastFailure(error: unknown): void {
  queue.add({ text: messageOf(error), tone: 'bad' });
}

export function Toasts(): ReactNode {
  return (
    <ToastRegion queue={queue} className="toasts">
      {({ toast: one }) => (
        <Toast toast={one} className="toast" data-tone={one.content.tone}>
          <ToastContent>
            <Text slot="title">{one.content.text}</Text>
          </ToastContent>
          <Button slot="close" variant="quiet" aria-label="Dismiss">
            <X />
          </Button>
        </Toast>
      )}
    </ToastRegion>
  );
}
