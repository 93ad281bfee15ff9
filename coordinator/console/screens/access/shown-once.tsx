import type { ReactNode } from 'react';
import { Button, Copyable } from '../../ui/button.js';
import { Time } from '../../ui/time.js';

/** A secret that the coordinator cannot give again. */
export function ShownOnce(props: { secret: string; close: () => void; children: ReactNode }): ReactNode {
  return (
    <>
      <p role="status">{props.children} It is shown only now.</p>
      <Copyable text={props.secret} />
      <div className="row form-buttons">
        <Button variant="primary" autoFocus onPress={props.close}>
          Done
        </Button>
      </div>
    </>
  );
}

interface LinkProps {
  made: { link: string; link_expires_at: string };
  name: string;
  close: () => void;
}

export function NewLink({ made, name, close }: LinkProps): ReactNode {
  return (
    <ShownOnce secret={made.link} close={close}>
      Send this link to {name}. It signs in whoever opens it, once, until <Time of={made.link_expires_at} />.
    </ShownOnce>
  );
}
