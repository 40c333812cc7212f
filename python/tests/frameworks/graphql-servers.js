// Two real GraphQL servers. They take a second to load, so only the app that asks them imports this.

import { ApolloServer, HeaderMap } from "@apollo/server";
import { GraphQLError } from "graphql";
import { createSchema, createYoga } from "graphql-yoga";

/** The handler of each server, by its path. */
export async function graphqlServers(broken) {
  const invoice = broken ? null : { total: 7 };
  const typeDefs = "type Query { total: Int } type Mutation { rename: Int }";
  const refuse = () => Promise.reject(new GraphQLError("That name is taken"));
  const resolvers = { Query: { total: () => invoice.total }, Mutation: { rename: refuse } };
  const yoga = createYoga({
    schema: createSchema({ typeDefs, resolvers }),
    graphqlEndpoint: "/yoga",
    logging: false,
  });
  const apollo = new ApolloServer({ typeDefs, resolvers, nodeEnv: "production" });
  await apollo.start();

  async function askApollo(request, response) {
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    const headers = new HeaderMap(Object.entries(request.headers));
    const httpGraphQLRequest = { method: "POST", headers, search: "", body };
    const answer = await apollo.executeHTTPGraphQLRequest({ httpGraphQLRequest, context: async () => ({}) });
    response.writeHead(answer.status ?? 200, Object.fromEntries(answer.headers)).end(answer.body.string);
  }

  return { "/yoga": yoga, "/apollo": askApollo };
}
