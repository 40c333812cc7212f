// Bombadil supplies these modules when it bundles a specification.
declare module "@antithesishq/bombadil";
declare module "@antithesishq/bombadil/*";
