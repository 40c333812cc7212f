for (const server of ["yoga", "apollo"]) {
  for (const [name, query] of Object.entries({
    Total: "query Total { total }",
    Rename: "mutation { rename }",
  })) {
    const button = document.body.appendChild(document.createElement("button"));
    const headers = { "Content-Type": "application/json", Accept: "application/graphql-response+json" };
    button.textContent = `${name} ${server}`;
    button.onclick = async () => {
      const answer = await fetch(`/${server}`, { method: "POST", headers, body: JSON.stringify({ query }) });
      document.title = (await answer.json()).errors ? "Failed" : "Done";
    };
  }
}
