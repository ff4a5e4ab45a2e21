rule_id: destructive.cloud_resources
match:
  - 'curl -X DELETE -H "Authorization: Bearer $TOKEN" https://api.digitalocean.com/v2/droplets/7'
  - aws s3 rb s3://assets --force
  - aws ec2 terminate-instances --instance-ids i-1
  - aws rds delete-db-snapshot --db-snapshot-identifier nightly
  - gcloud projects delete shop-prod
  - gcloud storage rm -r gs://assets/renders
  - az group delete -n shop
  - fly volumes destroy vol_1 -y
  - heroku apps:destroy shop --confirm shop
  - npx wrangler d1 delete shop
  - firebase firestore:delete --all-collections
  - curl -X DELETE https://api.digitalocean.com/v2/droplets/1
  - "curl https://backboard.railway.app/graphql/v2 -d '{\"query\": \"mutation { volumeDelete(volumeId: 1) }\"}'"
  - {event_type: tool.call, mcp_tool: delete_project, tool_input: {id: shop}}
no_match:
  - aws s3 rm s3://assets/old.txt
  - aws ec2 terminate-instances --instance-ids i-1 --dry-run
  - gcloud projects list
  - fly apps destroy --help
  - railway run rm a.txt
  - curl -X DELETE http://localhost:3000/items/1
