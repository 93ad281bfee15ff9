import type { ReactNode } from 'react';
import { Button, type Variant } from './button.js';
import { Failure } from './states.js';

export interface FormProps {
  /** The mutation that `onSubmit` starts, whose progress and error the form shows. */
  mutation: { isPending: boolean; error: unknown };
  onSubmit: () => void;
  submitLabel?: string;
  variant?: Variant;
  onCancel?: () => void;
  /** For someone who may look, but not change. */
  readOnly?: boolean;
  children: ReactNode;
}

export function Form(props: FormProps): ReactNode {
  const { mutation, onSubmit, submitLabel = 'Save', variant = 'primary', onCancel, readOnly } = props;
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        // React would hand the event on to a form around this one's dialog.
        event.stopPropagation();
        if (!mutation.isPending) onSubmit();
      }}
    >
      <fieldset className="stack" disabled={readOnly}>
        {props.children}
      </fieldset>
      <Failure error={mutation.error} />
      {!readOnly && (
        <div className="row form-buttons">
          <Button type="submit" variant={variant} isPending={mutation.isPending}>
            {submitLabel}
          </Button>
          {onCancel && <Button onPress={onCancel}>Cancel</Button>}
        </div>
      )}
    </form>
  );
}
