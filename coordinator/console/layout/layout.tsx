import { useQuery } from '@tanstack/react-query';
import { Menu } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Navigate, Outlet, ScrollRestoration, useLocation } from 'react-router';
import { hasStatus } from '../api/client.js';
import { meQuery, useMe } from '../api/me.js';
import icon from '../icon.svg';
import { Button } from '../ui/button.js';
import { Link } from '../ui/link.js';
import { CustomerPicker } from '../ui/pickers.js';
import { Loaded } from '../ui/states.js';
import { Account } from './account.js';
import { useSearchParam } from './address.js';
import { Navigation } from './navigation.js';

export function Layout(): ReactNode {
  const me = useQuery(meQuery);
  const { pathname, search } = useLocation();
  if (hasStatus(me.error, 401) && !me.isFetching) {
    const next = pathname === '/' ? '' : `?${new URLSearchParams({ next: pathname + search })}`;
    return <Navigate to={`/sign-in${next}`} replace />;
  }
  if (me.data) return <Frame />;
  return (
    <main className="lone">
      <h1>bkp</h1>
      <Loaded query={me}>{() => null}</Loaded>
    </main>
  );
}

function Frame(): ReactNode {
  const { tenant } = useMe();
  const { pathname, key } = useLocation();
  const [customer, setCustomer] = useSearchParam('customer');
  // On a phone the menu is open for one place in the history, so following any link closes it.
  const [menuAt, setMenuAt] = useState<string>();
  const isMenuOpen = menuAt === key;

  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  useEffect(() => {
    if (shown.current !== pathname) main.current?.focus({ preventScroll: true });
    shown.current = pathname;
  }, [pathname]);

  return (
    <div className="frame">
      <header className="sidebar" data-open={isMenuOpen}>
        <a className="skip" href="#main">
          Skip to content
        </a>
        <div className="brand">
          <Link to="/">
            <img src={icon} alt="" /> bkp
          </Link>
          <Button
            variant="quiet"
            aria-expanded={isMenuOpen}
            onPress={() => setMenuAt(isMenuOpen ? undefined : key)}
          >
            <Menu /> Menu
          </Button>
        </div>
        {!tenant && (
          <CustomerPicker
            label="Show one customer"
            hideLabel
            placeholder="All customers"
            value={customer ?? null}
            onChange={setCustomer}
          />
        )}
        <Navigation />
        <Account />
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Outlet />
      </main>
      <ScrollRestoration />
    </div>
  );
}
