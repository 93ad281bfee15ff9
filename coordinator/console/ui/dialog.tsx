import { useMutation } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Dialog as AriaDialog, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { Button, type Variant } from './button.js';
import { Form } from './form.js';

interface DialogProps {
  title: string;
  wide?: boolean;
}

/** Open for as long as it is rendered. */
export function Dialog(props: DialogProps & { onClose: () => void; children: ReactNode }): ReactNode {
  const { title, wide, onClose, children } = props;
  return (
    <ModalOverlay className="overlay" isOpen onOpenChange={onClose}>
      <Modal className={wide ? 'dialog wide' : 'dialog'}>
        <AriaDialog className="stack">
          <Heading slot="title">{title}</Heading>
          {children}
          <Button variant="quiet" aria-label="Close" onPress={onClose}>
            <X />
          </Button>
        </AriaDialog>
      </Modal>
    </ModalOverlay>
  );
}

interface OpenerProps extends DialogProps {
  /** The button's. */
  label: ReactNode;
  variant?: Variant;
  /** Where the label alone is ambiguous, as in a table's row. */
  'aria-label'?: string;
}

/** A button that opens a dialog, whose content starts afresh each time. */
export function DialogButton(props: OpenerProps & { children: (close: () => void) => ReactNode }): ReactNode {
  const { label, variant, title, wide, children } = props;
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button variant={variant} aria-label={props['aria-label']} onPress={() => setOpen(true)}>
        {label}
      </Button>
      {isOpen && (
        <Dialog title={title} wide={wide} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}

interface Question {
  confirmLabel: string;
  /** Its failure is shown in the dialog, which closes on success. */
  onConfirm: () => Promise<unknown>;
  /** What will happen. */
  children: ReactNode;
}

/** A button for what is hard to undo, which asks first. */
export function ConfirmButton(props: OpenerProps & Question): ReactNode {
  return <DialogButton {...props}>{(close) => <Confirmation {...props} close={close} />}</DialogButton>;
}

function Confirmation({
  confirmLabel,
  onConfirm,
  close,
  children,
}: Question & { close: () => void }): ReactNode {
  const mutation = useMutation({ mutationFn: () => onConfirm(), onSuccess: close });
  return (
    <Form
      mutation={mutation}
      onSubmit={() => mutation.mutate()}
      submitLabel={confirmLabel}
      variant="danger"
      onCancel={close}
    >
      <div>{children}</div>
    </Form>
  );
}
