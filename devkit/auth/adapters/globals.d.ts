// What the module hooks and the stub of next-auth collect from the app's modules for authjs.mjs.
declare var devkit: { configs: any[]; variables: [name: string, value: any][]; files: string[] };
