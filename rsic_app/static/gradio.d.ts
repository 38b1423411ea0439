/** What gr.HTML gives the `mount` of a module. */
export interface Html<Props> {
  element: HTMLElement;
  props: Props;
  trigger(event: string, data?: object): void;
  /** Called when an event's output has changed the prop. */
  watch(prop: keyof Props, callback: () => void): void;
  upload(file: File): Promise<{ path: string }>;
}
