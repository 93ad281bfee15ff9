import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Button, type Variant } from './button.js';
import { toast, toastFailure } from './toast.js';

interface ActionButtonProps {
  action: () => Promise<unknown>;
  /** What to say afterwards, where the screen does not show it. */
  done?: string;
  variant?: Variant;
  'aria-label'?: string;
  children: ReactNode;
}

/** A button that makes one request, with nothing to ask first. */
export function ActionButton({ action, done, ...button }: ActionButtonProps): ReactNode {
  const mutation = useMutation({
    mutationFn: () => action(),
    onSuccess: () => done && toast(done),
    onError: toastFailure,
  });
  return <Button {...button} isPending={mutation.isPending} onPress={() => mutation.mutate()} />;
}
