import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { createBrowserRouter } from 'react-router';
import { RouterProvider } from 'react-router/dom';
import '@fontsource-variable/inter/wght.css';
import './styles/index.css';
import { queries } from './api/queries.js';
import { ROUTES } from './routes.js';
import { Toasts } from './ui/toast.js';

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <RouterProvider router={createBrowserRouter(ROUTES)} />
    <Toasts />
  </QueryClientProvider>,
);
